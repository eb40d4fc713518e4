-- Ends a tf.data pipeline with a prefetch. See docs/tf-data.md.
local graft = require "graft"

local AUTOTUNE = -1

---The last stage that does something to the elements, as options and thread pools do not.
---@param stage graft.Node
---@return graft.Node
local function last_at_work(stage)
  local facts = graft.dataset_facts(stage)
  while stage.op == "Identity" or facts and facts.one_to_one and not facts.asynchronous do
    if #stage:callees() > 0 or not stage:input(1) then
      break
    end
    stage = stage:input(1).node
    facts = graft.dataset_facts(stage)
  end
  return stage
end

return graft.pass "inject_prefetch" {
  doc = "Ends a tf.data pipeline with prefetch(AUTOTUNE), unless its last stage works in the "
    .. "background already.",
  keeps_shapes = true,
  run = function(graph)
    local dataset = graph:pipeline_end()
    local facts = graft.dataset_facts(last_at_work(dataset.node))
    if facts and facts.asynchronous then
      return
    end
    local cause = graph:dataset_hazards().running_ahead[dataset.node]
    if cause then
      return graft.note(("no prefetch is added: %s would run in another order"):format(cause))
    end
    graph:insert_after(dataset, graft.op.PrefetchDataset { dataset, AUTOTUNE })
  end,
}
