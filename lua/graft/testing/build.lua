-- Builds a graph from Lua in which ops are in scope and each assignment adds a node.
local graft = require "graft"

---@class graft.testing.Function
---@field dtypes string[]
---@field define fun(...: graft.Node): ...
local Function = {}

local BUILDING = { op = true, scalar = true, like = true, tensor = true }

local helpers = { graft = graft }

---@param dtype? string
---@param shape? graft.Shape
function helpers.input(dtype, shape)
  return graft.op.Placeholder { dtype = dtype or "float", shape = shape }
end

---@param values any
---@param dtype? string
---@param shape? integer[]
function helpers.const(values, dtype, shape)
  local tensor = graft.tensor(values, dtype, shape)
  return graft.op.Const { value = tensor, dtype = tensor.dtype }
end

---@param dtypes string[]
---@param define fun(...: graft.Node): ...
---@return graft.testing.Function
function helpers.func(dtypes, define)
  return setmetatable({ dtypes = dtypes, define = define }, Function)
end

---@class graft.testing.Builder
---@field graph graft.Graph
---@field body graft.Body The one that is being built.
---@field variables table<string, any>
local Builder = {}
Builder.__index = Builder

---@param item any
---@return graft.Value
function Builder:value_of(item)
  local class = getmetatable(item)
  return (class == "node" or class == "value") and item or self.body:add(item)
end

---@param name string
---@param spec graft.testing.Function
function Builder:add_function(name, spec)
  local outer, body, arguments = self.body, self.graph:add_function(name), {}
  self.body = body
  for i, dtype in ipairs(spec.dtypes) do
    arguments[i] = body:add_argument("arg_" .. i, dtype)
  end
  for i, result in ipairs { spec.define(table.unpack(arguments)) } do
    body:add_result("result_" .. i, self:value_of(result))
  end
  self.body = outer
end

---@param name string
---@param item any
function Builder:assign(name, item)
  if getmetatable(item) == Function then
    self:add_function(name, item)
  else
    self:value_of(item).node.name = name
  end
end

---@param name string
---@return any
function Builder:look_up(name)
  local found = self.body:node(name) or self.graph:body(name) or self.variables[name]
  if found ~= nil then
    return found
  end
  found = helpers[name] or BUILDING[name] and graft[name] or _ENV[name]
  if found ~= nil then
    return found
  elseif not name:find "^_?%u" then
    error(("there is no node '%s' yet"):format(name), 3)
  end
  return graft.op[name]
end

---@return table<string, any>
function Builder:scope()
  return setmetatable({}, {
    __index = function(_, name)
      return (self:look_up(name))
    end,
    __newindex = function(_, name, item)
      self:assign(name, item)
    end,
  })
end

---@param source any
---@param variables table<string, any>
---@return graft.Graph
return function(source, variables)
  local graph = graft.new()
  local builder = setmetatable({ graph = graph, body = graph.main, variables = variables }, Builder)
  local scope = builder:scope()
  if type(source) == "string" then
    source = assert(load(source, "=the graph's text", "t", scope))
  elseif type(source) ~= "function" then
    error(("expected a graph, Lua text or a function, got %s"):format(type(source)), 3)
  end
  for _, output in ipairs { source(scope) } do
    graph:keep(builder:value_of(output))
  end
  return graph
end
