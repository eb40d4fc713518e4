local graft = require "graft"

---The main graph and the functions that it calls for the signature, outermost first.
---@param graph graft.Graph
---@param name string
---@return graft.Body[]
local function bodies_of(graph, name)
  local bodies, pending, is_seen = { graph.main }, {}, {}
  for _, signature in ipairs(graph:signatures()) do
    for _, output in ipairs(signature.name == name and signature.outputs or {}) do
      pending[#pending + 1] = output.value and output.value.node
    end
  end
  for _, node in ipairs(pending) do
    for _, callee in ipairs(node:callees()) do
      if not is_seen[callee] then
        bodies[#bodies + 1], is_seen[callee] = callee, true
        for inner in callee:nodes() do
          pending[#pending + 1] = inner
        end
      end
    end
    for _, input in ipairs(node.body == graph.main and node:inputs() or {}) do
      if not is_seen[input.node] then
        pending[#pending + 1], is_seen[input.node] = input.node, true
      end
    end
  end
  return bodies
end

---@param graph graft.Graph
---@param params { value: string, signature: string }
---@return graft.Value
local function find(graph, params)
  local found
  for _, body in ipairs(bodies_of(graph, params.signature)) do
    local value = body:value(params.value)
    if value and found then
      local first, second = found.node.body, value.node.body
      graft.decline(("%s is in both %s and %s"):format(params.value, first, second))
    end
    found = found or value
  end
  if not found then
    graft.decline(("signature %s has no value named %s"):format(params.signature, params.value))
  end
  return found --[[@as graft.Value]]
end

return graft.pass "expose" {
  doc = "Makes an inner value a further output of a signature, through every call between.",
  params = {
    value = { type = "string", doc = "The value, as in dense/Relu or split:1, in any function." },
    key = { type = "string", optional = true, doc = "The key; by default the value's name." },
    signature = { type = "string", default = "serving_default", doc = "The signature." },
  },
  keeps_shapes = true,
  run = function(graph, params)
    graph:expose(find(graph, params), params.signature, params.key or params.value)
  end,
}
