-- Copies constants into the branches, loops and functions that they are passed to, where the steps
-- that compute with constants can see them.
local calls = require "support.calls"
local graft = require "graft"
local ports = require "support.ports"
local op = graft.op

local MOST_STEPS = 64
local DEEPEST_FORMULA = 8

---@class graft.Sinker
---@field callers graft.Callers
---@field passed table<graft.Node, graft.Node | false> The constant that each argument gets.
---@field is_formula table<graft.Node, boolean>
---@field copies table<graft.Body, table<string, graft.Node>>
---@field replaced graft.Value[]
local Sinker = {}
Sinker.__index = Sinker

---@param node graft.Node
local function passes_value_on(node)
  local enters_each_round = node.op == "Enter" and node.attr.is_constant
  local passes_on = node.op == "Identity" or node.op == "Switch" or enters_each_round
  return passes_on and not node.kept and node.sound
end

---The constant that every caller gives for an argument.
---@param argument graft.Node
---@param steps integer
---@return graft.Node?
function Sinker:passed_constant(argument, steps)
  if self.passed[argument] == nil then
    self.passed[argument] = false -- A recursive function finds this.
    local common
    for _, value in ipairs(calls.passed_values(self.callers, argument) or {}) do
      local constant = self:origin(value, steps)
      if not constant or common and common ~= constant and common.constant ~= constant.constant then
        return nil
      end
      common = constant
    end
    self.passed[argument] = common or false
  end
  return self.passed[argument] or nil
end

---The constant whose tensor a value always has, and the nodes of the value's own body and loop
---that pass it on.
---@param value graft.Value
---@param steps? integer
---@return graft.Node? constant
---@return graft.Value[] path
function Sinker:origin(value, steps)
  local path, is_outside = {}, false
  for step = steps or 1, MOST_STEPS do
    local node = value.node
    is_outside = is_outside or node.op == "Enter"
    -- Nothing in a loop can wait for a node outside it.
    if is_outside and #node:control_inputs() > 0 then
      break
    end
    path[#path + 1] = not is_outside and value or nil
    if value.constant then
      return node, path
    elseif not passes_value_on(node) then
      return self:passed_constant(node, step + 1), path
    end
    value = node:input(1)
  end
  return nil, path
end

---Whether constants alone decide the value.
---@param value graft.Value
---@param depth? integer
---@return boolean
function Sinker:is_known(value, depth)
  local node = value.node
  if self.is_formula[node] == nil then
    local is_known = self:origin(value) ~= nil
    if not is_known and (depth or 0) < DEEPEST_FORMULA and node:input(1) and node.pure then
      is_known = node.sound and not node.kept
        and not node:has_trait("placeholder", table.unpack(calls.OLD_FLOW))
      for _, input in ipairs(node:inputs()) do
        is_known = is_known and self:is_known(input, (depth or 0) + 1)
      end
    end
    self.is_formula[node] = is_known
  end
  return self.is_formula[node]
end

---Builds a node once for each key.
---@param body graft.Body
---@param key string
---@param build fun(): graft.Node
function Sinker:shared(body, key, build)
  self.copies[body] = self.copies[body] or {}
  self.copies[body][key] = self.copies[body][key] or build()
  return self.copies[body][key]
end

---A node that runs on one side of a Switch, and does not need what the Switch passes on.
---@param side graft.Value
function Sinker:pivot(side)
  local switch, predicate = side.node, side.node:input(2)
  return self:shared(switch.body, ("%s side %d"):format(predicate.name, side.index), function()
    return switch.body:add(op.Identity { op.Switch({ predicate, predicate }):output(side.index) })
  end)
end

---@param value graft.Value
---@param constant graft.Node
---@param path graft.Value[]
function Sinker:copy(value, constant, path)
  local body = value.node.body
  return self:shared(body, value.name, function()
    local copy = body:add(op.Const { value = constant.constant, dtype = constant.dtype })
    copy.name, copy.device = body:unique_name(constant.name), constant.device
    for _, passed in ipairs(path) do
      copy:copy_control_inputs(passed.node)
      if passed.node.op == "Switch" then
        copy:add_control_input(self:pivot(passed))
      end
    end
    table.insert(self.replaced, value)
    return copy
  end)
end

---Brings the constants that decide one of a node's inputs into the node's own branch or body.
---@param node graft.Node
---@param position integer
function Sinker:sink(node, position)
  local value = node:input(position)
  if not self:is_known(value) then
    return
  end
  local constant, path = self:origin(value)
  local is_local = constant and #path > 0 and path[#path].node == constant
  for _, passed in ipairs(path) do
    is_local = is_local and passed.node.op ~= "Switch"
  end
  if not constant then
    self:shared(node.body, value.node.name .. " formula", function()
      for inner = 1, #value.node:inputs() do
        self:sink(value.node, inner)
      end
      return value.node
    end)
  elseif not is_local then
    node:set_input(position, self:copy(value, constant, path))
  end
end

---Calls `choose`, which sinks what it wants, and then removes what used to pass that on.
---@param graph graft.Graph
---@param choose fun(sinker: graft.Sinker)
return function(graph, choose)
  -- An in-place op may overwrite a constant, and a copy would not show that.
  if graph:has_trait "in_place" then
    return
  end
  local callers, replaced, bodies = calls.callers(graph), {}, {}
  local sinker = setmetatable({ callers = callers, replaced = replaced }, Sinker)
  sinker.passed, sinker.is_formula, sinker.copies = {}, {}, {}
  -- As a step ends, its new constants are tied to their TensorFlow 1 loops.
  graph:run(graft.pass "sink_constants" {
    keeps_shapes = true,
    run = function()
      choose(sinker)
    end,
  })
  for _, value in ipairs(replaced) do
    if value.node.live then
      bodies[#bodies + 1] = value.node.body
      graph:remove_unused(value.node)
    end
  end
  ports.trim(callers, bodies)
end
