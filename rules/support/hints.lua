-- Tells which other step would let one do more.
local calls = require "support.calls"
local graft = require "graft"
local steps = require "support.steps"

local hints = {}

local LAYERS, CALLS = graft.ops_with("convolution", "product"), graft.ops_with "call"

---The arguments of the functions that are plainly called, as a set.
---@param graph graft.Graph
---@return table<graft.Node | graft.Body, boolean>
local function call_arguments(graph)
  local found = {}
  for _, name in ipairs(CALLS) do
    for call in graph:nodes(name) do
      local callee = call:callees()[1]
      if callee and not found[callee] and not callee.attr._XlaMustCompile then
        found[callee] = true
        for _, argument in ipairs(callee:arguments()) do
          found[argument] = true
        end
      end
    end
  end
  return found
end

---@param layer graft.Node
---@return graft.Node?
local function weights_of(layer)
  local value = layer:input(2)
  if value and value.node.op == "Identity" then
    value = value.node:input(1)
  end
  return value and value.node
end

---Notes the first layer whose weights another step would bring within reach.
---@param graph graft.Graph
function hints.note_hidden_weights(graph)
  local arguments = call_arguments(graph)
  for _, name in ipairs(LAYERS) do
    for layer in graph:nodes(name) do
      local weights = weights_of(layer)
      if weights and weights:has_trait("variable", "reads_variable") then
        return graft.note "the variables stay, so they are not folded; run freeze_variables first"
      elseif arguments[weights] then
        return graft.note "weights passed to a function are not folded; run inline_functions first"
      end
    end
  end
end

---The boolean scalars that callers feed, from which the conditions of branches are computed.
---@param graph graft.Graph
---@return graft.Node[]
local function flags_of_branches(graph)
  local pending, flags, is_seen = {}, {}, {}
  for _, node in ipairs(steps.nodes_with(graph, "branch", "switch")) do
    pending[#pending + 1] = node:input(node:has_trait "branch" and 1 or 2)
  end
  local callers = pending[1] and calls.callers(graph)
  for _, value in ipairs(pending) do
    local node = value.node
    if not is_seen[node] and not node:has_trait "loop_condition" then
      is_seen[node] = true
      if node:has_trait "placeholder" then
        flags[#flags + 1] = node.dtype == "bool" and #(node.shape or {}) == 0 and node or nil
      elseif value.dtype == "bool" or value.dtype == "int32" then
        for _, source in ipairs(calls.passed_values(callers, node) or node:inputs()) do
          pending[#pending + 1] = source
        end
      end
    end
  end
  return flags
end

---Notes the command that would remove the branches which an input steers.
---@param graph graft.Graph
function hints.note_flags(graph)
  local flags, keys = flags_of_branches(graph), {}
  for _, signature in ipairs(flags[1] and graph:signatures() or {}) do
    for _, input in ipairs(signature.inputs) do
      keys[input.value and input.value.node or input] = input.key
    end
  end
  for _, flag in ipairs(flags) do
    local text = "this input steers a branch. To keep one side, run: "
      .. "graft run bind_input inference -D input=%s -D value=false"
    graft.note(flag, text:format(keys[flag] or flag.name))
  end
end

return hints
