-- Tells which step must come first when weights are not yet constants beside their layers.
local graft = require "graft"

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

return hints
