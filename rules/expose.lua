local graft = require "graft"
local selection = require "support.selection"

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

---The main graph and the functions that it calls for the signature, outermost first, and the
---nodes of those that the signature runs.
---@param graph graft.Graph
---@param signature string
---@return graft.Body[], graft.Node[]
local function bodies_of(graph, signature)
  local bodies, pending, is_seen = { graph.main }, {}, {}
  for _, output in ipairs(outputs_of(graph, signature)) do
    if output.value and not is_seen[output.value.node] then
      pending[#pending + 1], is_seen[output.value.node] = output.value.node, true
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
  return bodies, pending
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

---Exposes the first output of each match that can leave its function, under the node's name.
---@param graph graft.Graph
---@param glob string
---@param signature string
local function expose_matches(graph, glob, signature)
  local is_taken, exposed = {}, 0
  for _, output in ipairs(outputs_of(graph, signature)) do
    is_taken[output.key] = true
  end
  local _, nodes = bodies_of(graph, signature)
  for _, node in ipairs(nodes) do
    local value = node:in_scope(glob) and node.body:value(node.name)
    if value and value.dtype and value.dtype ~= "resource" and value.dtype ~= "variant" then
      local key, count = node.name, 0
      while is_taken[key] do
        count = count + 1
        key = ("%s_%d"):format(node.name, count)
      end
      local is_done, reason = graph:run(function()
        graph:expose(value, signature, key)
      end)
      if is_done then
        is_taken[key], exposed = true, exposed + 1
      else
        graft.note(reason --[[@as string]])
      end
    end
  end
  if exposed == 0 then
    graft.decline(("signature %s has no value like %s that can be exposed"):format(signature, glob))
  end
end

return graft.pass "expose" {
  doc = "Makes inner values further outputs of a signature, through every call between.",
  params = {
    value = {
      type = "list",
      doc = "Values, as in dense/Relu or split:1, in any function; * and ? are wildcards.",
    },
    key = { type = "string", optional = true, doc = "The key of one value; by default its name." },
    signature = { type = "string", default = "serving_default", doc = "The signature." },
  },
  keeps_shapes = true,
  run = function(graph, params)
    for _, name in ipairs(params.value) do
      local is_glob = name:find "[*?]"
      if params.key and (is_glob or #params.value > 1) then
        error("key names one output, so it goes with one value and no wildcard", 0)
      elseif is_glob then
        expose_matches(graph, selection.node_name(name), params.signature)
      else
        graph:expose(find(graph, name, params.signature), params.signature, params.key or name)
      end
    end
  end,
}
