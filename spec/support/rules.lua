-- Shorthands for specs about patterns and rules.
local graft = require "graft"
local testing = require "graft.testing"

local rules = {}

-- These rules show how matches are edited, whatever they compute.
function rules.rule(options)
  options.changes_values = true
  return graft.rule "test"(options)
end

-- A line for each match, as in "y: a=x b=[p q]", with the captures in order of name.
function rules.matches(pattern, source)
  local lines = {}
  local function spell(item)
    if type(item) ~= "table" then
      local class = getmetatable(item)
      if class == "value" and item.index > 0 then
        return item.node.name .. ":" .. item.index
      end
      return (class == "node" or class == "value") and item.node.name or tostring(item)
    end
    local words = {}
    for i, part in ipairs(item) do
      words[i] = spell(part)
    end
    return "[" .. table.concat(words, " ") .. "]"
  end
  local function list(m)
    local words = {}
    for name, item in pairs(m) do
      words[#words + 1] = name ~= "root" and (" %s=%s"):format(name, spell(item)) or nil
    end
    table.sort(words)
    lines[#lines + 1] = spell(m.root) .. ":" .. table.concat(words)
    return "found"
  end
  testing.run(rules.rule { match = pattern, report = list }, source)
  table.sort(lines)
  return table.concat(lines, "\n")
end

-- The message with which running the rule fails.
function rules.failure(options, source)
  local has_run, message = pcall(function()
    testing.run(rules.rule(options), source)
  end)
  assert(not has_run, "the rule did not fail")
  return tostring(message)
end

return rules
