-- Builds a graph from Lua in which ops are in scope and each assignment adds a node.
local graft = require "graft"
local raise = require("graft.internal").raise

---@class graft.testing.Function
---@field dtypes string[]
---@field define fun(...: graft.Node): ...
local Function = {}

local BUILDING = { op = true, scalar = true, constant = true, like = true, tensor = true }

local helpers = { graft = graft }

---@param dtype? string
---@param shape? graft.Shape
function helpers.input(dtype, shape)
  return graft.op.Placeholder { dtype = dtype or "float", shape = shape }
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
---@field is_assigned table<string, boolean>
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
  self.is_assigned[name] = true
  if getmetatable(item) == Function then
    self:add_function(name, item)
  else
    local node = self:value_of(item).node
    local namesake = self.body:node(name)
    if namesake and namesake ~= node then
      raise(("there is a node '%s' already"):format(name))
    end
    node.name = name
  end
end

---@param name string
---@return any
function Builder:look_up(name)
  -- A node that got its op's name by default does not hide that op.
  local node = (self.is_assigned[name] or not graft.definition(name)) and self.body:node(name)
  local found = node or self.graph:body(name) or self.variables[name]
  if found ~= nil then
    return found
  end
  found = helpers[name] or BUILDING[name] and graft[name] or _ENV[name]
  if found ~= nil then
    return found
  elseif not name:find "^_?%u" then
    raise(("there is no node '%s' yet"):format(name))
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
  local builder = { graph = graph, body = graph.main, variables = variables, is_assigned = {} }
  setmetatable(builder, Builder)
  local scope = builder:scope()
  if type(source) == "string" then
    source = assert(load(source, "=the graph's text", "t", scope))
  elseif type(source) ~= "function" then
    raise(("expected a graph, Lua text or a function, got %s"):format(type(source)))
  end
  for _, output in ipairs { source(scope) } do
    graph:keep(builder:value_of(output))
  end
  return graph
end
