-- A graph without its names: a labelled vertex for each node and body, and labelled links.
local graft = require "graft"
local sorted_keys = require("graft.inspect").sorted_keys
local concat = table.concat

---@class graft.testing.Vertex
---@field subject graft.Node | graft.Body
---@field label string
---@field links { label: string, vertex: graft.testing.Vertex }[]

-- Hints that an edit may drop without changing what the graph means.
local IGNORED = { _output_shapes = true }

---One element stands for a tensor that repeats it, and may be far too large to list.
---@param tensor graft.Tensor
---@return any[]
local function elements(tensor)
  local first = tensor.size > 1 and { tensor:reshape({ -1 }):item(1) }
  if first and tensor == graft.tensor(first[1], tensor.dtype, tensor.shape) then
    return first
  end
  return tensor:values()
end

---Equal for equal attribute values.
---@param value any
---@param name_function fun(name: string): string
---@return string
local function spell(value, name_function)
  if getmetatable(value) == "tensor" then
    return spell({ value.dtype, value.shape, elements(value) }, name_function)
  elseif type(value) ~= "table" then
    return ("%q"):format(value)
  elseif value.name then
    return name_function(value.name) .. spell(value.attr, name_function)
  end
  local parts = {}
  for i, key in ipairs(sorted_keys(value)) do
    parts[i] = key .. "=" .. spell(value[key], name_function)
  end
  return "{" .. concat(parts, ",") .. "}"
end

---@class graft.testing.Vertices
---@field graph graft.Graph
---@field list graft.testing.Vertex[]
---@field by_subject table<any, graft.testing.Vertex>
local Vertices = {}
Vertices.__index = Vertices

---@param subject graft.Node | graft.Body
---@return graft.testing.Vertex
function Vertices:of(subject)
  if not self.by_subject[subject] then
    self.by_subject[subject] = { subject = subject, label = "", links = {} }
    table.insert(self.list, self.by_subject[subject])
  end
  return self.by_subject[subject]
end

---@param from graft.Node | graft.Body
---@param label string
---@param to graft.Node | graft.Body
function Vertices:link(from, label, to)
  table.insert(self:of(from).links, { label = ">" .. label, vertex = self:of(to) })
  table.insert(self:of(to).links, { label = "<" .. label, vertex = self:of(from) })
end

---Gives what stands for a name in a label: a function of the graph becomes a link.
---@param subject graft.Node | graft.Body
---@return fun(name: string): string
function Vertices:namer(subject)
  local count = 0
  return function(name)
    local callee = self.graph:body(name)
    if not callee then
      return ("%q"):format(name)
    end
    count = count + 1
    self:link(subject, "function " .. count, callee)
    return "function"
  end
end

---A node's attributes, less those that say what the default says.
---@param node graft.Node
---@return table<string, any>
local function telling_attrs(node)
  local attrs, definition = {}, graft.definition(node)
  for name, value in pairs(node.attr) do
    attrs[name] = not IGNORED[name] and { value } or nil
  end
  for _, attr in ipairs(definition and definition.attrs or {}) do
    local own = attrs[attr.name]
    if own and attr.default ~= nil and spell(own[1], tostring) == spell(attr.default, tostring) then
      attrs[attr.name] = nil
    end
  end
  return attrs
end

---@param node graft.Node
---@return table<string, any>
function Vertices:link_colocations(node)
  local attrs = telling_attrs(node)
  local others = {}
  for _, group in ipairs(attrs._class and attrs._class[1] or {}) do
    local leader = node.body:node(group:match "^loc:@(.*)" or "")
    if leader then
      self:link(node, "beside", leader)
    else
      others[#others + 1] = group
    end
  end
  attrs._class = others[1] and others
  return attrs
end

---@param node graft.Node
---@param role string
function Vertices:add_node(node, role)
  local namer, attrs, parts = self:namer(node), self:link_colocations(node), {}
  for i, name in ipairs(sorted_keys(attrs)) do
    parts[i] = spell({ name, attrs[name] }, namer)
  end
  self:of(node).label = ("%s %s %q %s"):format(role, namer(node.op), node.device, concat(parts))
  self:link(node, "in", node.body)
  for i, value in ipairs(node:inputs()) do
    self:link(node, ("%d:%s"):format(node.commutative and 0 or i, value.index), value.node)
  end
  for _, producer in ipairs(node:control_inputs()) do
    self:link(node, "^", producer)
  end
end

---@param body graft.Body
function Vertices:add_body(body)
  local attrs = {}
  for name, value in pairs(body.attr or {}) do
    attrs[name .. ":"] = value
  end
  self:of(body).label = body.is_function and spell(attrs, self:namer(body)) or "main"
  for i, argument in ipairs(body:arguments()) do
    self:add_node(argument, "argument " .. i)
  end
  for node in body:nodes() do
    self:add_node(node, "node")
  end
  for i, result in ipairs(body:results()) do
    self:add_node(result, "result " .. i)
  end
  for _, result in ipairs(body:control_results()) do
    self:add_node(result, "control result")
  end
end

---@param graph graft.Graph
---@return graft.testing.Vertices
return function(graph)
  local vertices = setmetatable({ graph = graph, list = {}, by_subject = {} }, Vertices)
  for _, body in ipairs(graph:bodies()) do
    vertices:add_body(body)
  end
  return vertices
end
