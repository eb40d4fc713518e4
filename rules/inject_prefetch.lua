-- Ends a tf.data pipeline with a prefetch. See docs/tf-data.md.
local graft = require "graft"

local AUTOTUNE = -1

---Whether the dataset is made in the background, leaving aside options and the like at its end.
---@param stage graft.Node
---@return boolean
local function runs_ahead(stage)
  local seen = {}
  while not seen[stage] do
    seen[stage] = true
    local facts = graft.dataset_facts(stage) or { one_to_one = stage.op == "Identity" }
    if facts.asynchronous or not facts.one_to_one or stage:callees()[1] or not stage:input(1) then
      return facts.asynchronous == true
    end
    stage = stage:input(1).node
  end
  return false
end

return graft.pass "inject_prefetch" {
  doc = "Ends a tf.data pipeline with prefetch(AUTOTUNE), unless its last stage works in the "
    .. "background already.",
  keeps_shapes = true,
  run = function(graph)
    local dataset, reason = graph:pipeline_end()
    if not dataset then
      return graft.note("no prefetch is added: " .. reason)
    elseif runs_ahead(dataset.node) then
      return
    end
    local cause = graph:dataset_hazards().running_ahead[dataset.node]
    if cause then
      return graft.note(("no prefetch is added: %s would run in another order"):format(cause))
    end
    graph:insert_after(dataset, graft.op.PrefetchDataset { dataset, AUTOTUNE })
  end,
}
