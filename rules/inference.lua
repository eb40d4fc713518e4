-- The usual steps before a model is served, in their order. See docs/models.md.
local graft = require "graft"
local hints = require "support.hints"
local selection = require "support.selection"
local steps = require "support.steps"
local passes, must, try = graft.passes, steps.must, steps.try

local drop_training =
  { passes.fold_branches, passes.fold_constants { max_growth = 0 }, passes.remove_idle_writes }

---serving_default, or else the only signature, unless --keep says what the outputs are.
---@param graph graft.Graph
---@return string?
local function usual_signature(graph)
  local names = {}
  for _, signature in ipairs(graph:signatures()) do
    if signature.name == "serving_default" then
      return signature.name
    end
    names[#names + 1] = signature.name
  end
  if #names == 0 or #graph:kept_nodes "asked" > 0 then
    return nil
  elseif #names > 1 then
    local choices = table.concat(names, ", ")
    graft.decline("there is no signature serving_default: give -D signature= one of " .. choices)
  end
  return names[1]
end

---A variable that only a branch for training writes to can be frozen once that branch is gone.
---@param graph graft.Graph
---@param freeze graft.Step
---@param inline graft.Step
local function freeze_past_branches(graph, freeze, inline)
  must(graph, drop_training)
  if not graph:run(freeze) then
    -- The condition may be a variable, or lie beyond a call.
    graph:run(freeze { keep_state = true })
    graph:run(inline)
    must(graph, drop_training)
    must(graph, freeze)
  end
end

---@param graph graft.Graph
---@param params graft.Params
local function make_plain_graph(graph, params)
  local signature = params.signature or usual_signature(graph)
  local freeze = passes.freeze_weights {
    signature = signature,
    discard_writes = params.discard_writes,
  }
  if graph:has_trait("branch", "switch") then
    freeze_past_branches(graph, freeze, passes.inline_functions { force = params.force })
  else
    must(graph, freeze)
  end
  if signature then
    must(graph, passes.extract_signature { signature = signature })
  end
end

---Whether the result can still be trained, or be part of a model that is.
---@param graph graft.Graph
---@return boolean
local function is_trainable(graph)
  for _, body in ipairs(graph.target == "saved_model" and graph:functions() or {}) do
    if body.pinned then
      return true
    end
  end
  return graph:has_trait "variable"
end

---@param graph graft.Graph
---@param params graft.Params
local function tidy(graph, params)
  local growth = { max_growth = params.max_growth }
  must(graph, passes.remove_training_nodes { keep_gradients = is_trainable(graph) })
  must(graph, passes.remove_control_dependencies)
  if graph:has_trait("branch", "switch") then
    must(graph, drop_training)
    must(graph, passes.remove_control_dependencies)
  end
  must(graph, passes.fold_constants(growth))
  must(graph, passes.remove_identity)
  must(graph, passes.remove_dropout { only_idle = true })
  must(graph, passes.simplify)
  must(graph, passes.fold_batch_norms(growth))
  if graph:has_trait("branch", "switch", "loop") then
    -- Constants that were folded in a branch or a loop leave their waits behind.
    must(graph, passes.remove_control_dependencies)
    must(graph, passes.remove_identity)
  end
  must(graph, passes.merge_duplicates)
end

return graft.pass "inference" {
  doc = "Prepares a model for serving, and keeps its numbers up to rounding. When the output is a "
    .. ".pb file, it freezes one signature into a graph whose inputs and outputs are named after "
    .. "the signature's keys. When it is a SavedModel, the variables stay.",
  params = {
    signature = {
      type = "string",
      optional = true,
      doc = "The signature to keep. By default serving_default in a .pb file, and otherwise all.",
    },
    checkpoint = { type = "string", optional = true, doc = "As for use_checkpoint." },
    moving_averages = { default = false, doc = "As for use_checkpoint." },
    discard_writes = { type = "list", optional = true, doc = "As for freeze_variables." },
    force = { default = false, doc = "As for inline_functions." },
    max_growth = { type = "integer", optional = true, minimum = 0, doc = "As for fold_constants." },
  },
  run = function(graph, params)
    if params.discard_writes then
      -- Each name must match, even if no step comes to use it.
      selection.nodes(graph, { nodes = params.discard_writes })
    end
    must(graph, passes.repair_frozen_graph { discard_writes = params.discard_writes })
    if params.checkpoint or params.moving_averages then
      must(graph, passes.use_checkpoint {
        checkpoint = params.checkpoint,
        moving_averages = params.moving_averages,
      })
    end
    local is_model = graph.kind ~= "graph_def" or #graph:kept_nodes "saver" > 0
    if is_model and graph.target == "graph_def" then
      make_plain_graph(graph, params)
    elseif params.signature then
      must(graph, passes.prune { signature = params.signature })
    end
    if graph.outputs_known then
      must(graph, passes.prune)
    else
      graft.note "each node that nothing uses counts as an output; name the outputs with --keep"
    end
    try(graph, passes.inline_functions { force = params.force })
    tidy(graph, params)
    if graph.outputs_known then
      must(graph, passes.prune)
    end
    must(graph, passes.sort_nodes)
    hints.note_flags(graph)
  end,
}
