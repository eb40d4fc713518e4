-- What XLA compiles. It has fewer ops than TensorFlow's own runtime.
local calls = require "support.calls"

local xla = {}

---@param place graft.Node | graft.Body
local function is_marked(place)
  local attr = place.attr
  return attr._XlaMustCompile or attr._XlaCompile or attr._tpu_replicate or attr._replication_info
end

---@param node graft.Node
local function compiles(node)
  return is_marked(node) or node.device:find "XLA_" or node.device:find "TPU"
end

---Returns a test of whether a node is compiled, by its own marks or by those of a caller.
---@param graph graft.Graph
---@return fun(node: graft.Node): boolean
function xla.compiled_nodes(graph)
  local bodies = calls.reached_from(graph, function(place)
    if getmetatable(place) ~= "node" then
      return is_marked(place)
    end
    ---@cast place graft.Node
    return compiles(place) or place.op:find "^_?Xla" or place.op:find "^_?TPU"
  end)
  return function(node)
    return (bodies[node.body] or compiles(node)) and true or false
  end
end

return xla
