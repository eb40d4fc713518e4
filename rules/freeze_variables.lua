-- Replaces a model's variables with constants. See docs/models.md.
local graft = require "graft"
local steps = require "support.steps"
local passes, must = graft.passes, steps.must

---A variable that only a branch for training writes to can be frozen once that branch is gone. The
---weights freeze first, since the branch's condition may be one of them.
---@param graph graft.Graph
---@param params graft.Params
local function freeze_past_branches(graph, params)
  must(graph, passes.freeze_weights {
    signature = params.signature,
    checkpoint = params.checkpoint,
    moving_averages = params.moving_averages,
    keep_state = true,
  })
  if graph:kept_nodes("saver")[1] then
    must(graph, { passes.fold_branches, passes.fold_constants { max_growth = 0 } })
  end
  must(graph, passes.freeze_weights {
    signature = params.signature,
    discard_writes = params.discard_writes,
    keep_state = params.keep_state,
  })
end

return graft.pass "freeze_variables" {
  doc = "Replaces variables with constants that hold the values in the model's checkpoint. All "
    .. "that the signatures and kept names do not need goes. A variable whose writes an output "
    .. "depends on stays in a SavedModel, and makes the step decline for a plain graph.",
  params = {
    signature = {
      type = "string",
      optional = true,
      doc = "The one signature to keep. By default all stay.",
    },
    checkpoint = { type = "string", optional = true, doc = "As for use_checkpoint." },
    moving_averages = { default = false, doc = "As for use_checkpoint." },
    keep_state = {
      default = false,
      doc = "Leaves the variables that carry state in a plain graph too, for a later step.",
    },
    discard_writes = {
      type = "list",
      optional = true,
      doc = "Variables that must freeze, or it declines; * and ? are wildcards.",
    },
  },
  keeps_shapes = true,
  run = function(graph, params)
    local freeze = passes.freeze_weights(params)
    local declines_for_state = graph.target == "graph_def" and not params.keep_state
    if not graph:has_trait("branch", "switch") then
      must(graph, freeze)
    elseif not (declines_for_state and graph:run(freeze)) then
      freeze_past_branches(graph, params)
    end
  end,
}
