-- The attributes of an op, and their defaults.
local graft = require "graft"

local defaults = {}

---Whether two attribute values are the same. 0.0 and -0.0 are not.
---@param a any
---@param b any
---@return boolean
function defaults.same(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b and (a ~= 0 or 1 / a == 1 / b)
  end
  for key, item in pairs(a) do
    if not defaults.same(item, b[key]) then
      return false
    end
  end
  for key in pairs(b) do
    if a[key] == nil then
      return false
    end
  end
  return true
end

---Makes a function that gives the attributes of a node's op that have defaults. It remembers
---them, so it serves for one run.
---@return fun(node: graft.Node): graft.AttrDefinition[]
function defaults.reader()
  local known = {}
  return function(node)
    local op = node.op
    if not known[op] then
      known[op] = {}
      for _, attr in ipairs((graft.definition(node) or {}).attrs or {}) do
        if attr.default ~= nil then
          table.insert(known[op], attr)
        end
      end
    end
    return known[op]
  end
end

return defaults
