local graft = require "graft"

---@param graph graft.Graph
---@param name string
---@return graft.SignatureTensor[]
local function outputs_of(graph, name)
  for _, signature in ipairs(graph:signatures()) do
    if signature.name == name then
      return signature.outputs
    end
  end
  error(("there is no signature %s; `graft info` lists them"):format(name), 0)
end

---The main graph and the functions that it calls for the signature, outermost first.
---@param graph graft.Graph
---@param signature string
---@return graft.Body[]
local function bodies_of(graph, signature)
  local bodies, pending, is_seen = { graph.main }, {}, {}
  for _, output in ipairs(outputs_of(graph, signature)) do
    pending[#pending + 1] = output.value and output.value.node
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

---Names in a Keras model are long, and people give their ends.
---@param bodies graft.Body[]
---@param ending string
---@return string
local function hint(bodies, ending)
  for _, body in ipairs(bodies) do
    for node in body:nodes() do
      if node.name:sub(-#ending) == ending then
        return ("; did you mean %s?"):format(node.name)
      end
    end
  end
  return ""
end

---@param graph graft.Graph
---@param name string
---@param signature string
---@return graft.Value
local function find(graph, name, signature)
  local bodies, found = bodies_of(graph, signature), nil
  for _, body in ipairs(bodies) do
    local value = body:value(name)
    if value and found then
      graft.decline(("%s is in both %s and %s"):format(name, found.node.body, body))
    end
    found = found or value
  end
  if not found then
    graft.decline(("signature %s has no value %s%s"):format(signature, name, hint(bodies, name)))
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
    local value = find(graph, params.value, params.signature)
    graph:expose(value, params.signature, params.key or params.value)
  end,
}
