-- Gives the last prefetch of a tf.data pipeline slack. See docs/tf-data.md.
local graft = require "graft"

---The inputs whose elements the stage passes on. Where it gathers or expands them, a step takes an
---unknown number of them.
---@param stage graft.Node
---@return graft.Value[]
local function passed_on(stage)
  local facts = graft.dataset_facts(stage)
  if stage.op == "ZipDataset" or stage.op == "ConcatenateDataset" then
    return stage:inputs()
  elseif facts and (facts.source or facts.groups or facts.expands or facts.merges) then
    graft.decline(("no prefetch comes after %s"):format(stage))
  elseif not facts and stage.op ~= "Identity" then
    graft.decline(("%s is no dataset op that graft knows"):format(stage))
  end
  return { stage:input(1) }
end

return graft.pass "slack" {
  doc = "Makes the last prefetch of a tf.data pipeline pause once a step, to leave the processor "
    .. "to the start of the step. Declines when the pipeline does not end with a prefetch.",
  params = {
    slack_period = {
      type = "integer",
      default = 1,
      minimum = 1,
      doc = "How many elements a training step takes: one for each device.",
    },
  },
  keeps_shapes = true,
  run = function(graph, params)
    local dataset, reason = graph:pipeline_end()
    local pending, seen = { dataset or graft.decline(reason) }, {}
    while #pending > 0 do
      local stage = table.remove(pending).node
      if stage.op == "PrefetchDataset" then
        stage.attr.slack_period = params.slack_period
      elseif not seen[stage] then
        seen[stage] = true
        local inputs = passed_on(stage)
        table.move(inputs, 1, #inputs, #pending + 1, pending)
      end
    end
  end,
}
