-- Values as text for people.
local internal = require "graft.internal"

local MOST_ITEMS, DEEPEST, LINE_WIDTH, LONGEST_ITEM = 100, 4, 80, 95

local inspect = {}

---As in `y = Neg(x) {T = float} on "/device:CPU:0"`.
---@param node graft.Node
---@return string
function inspect.node_line(node)
  local attrs = tostring(node.attr)
  return tostring(node)
    .. (attrs == "{}" and "" or " " .. attrs)
    .. (node.device == "" and "" or (" on %q"):format(node.device))
end

---The table's keys: numbers first, in order, and then the others in order of their text.
---@param keyed any
---@return any[]
function inspect.sorted_keys(keyed)
  local keys = {}
  for key in pairs(keyed) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if type(a) == "number" then
      return type(b) ~= "number" or a < b
    end
    return type(b) ~= "number" and tostring(a) < tostring(b)
  end)
  return keys
end

local describe

---@param key any
---@param position integer
---@return string
local function key_prefix(key, position)
  if key == position then
    return ""
  elseif type(key) == "string" and key:find "^[%a_][%w_]*$" then
    return key .. " = "
  end
  return ("[%s] = "):format(describe(key, DEEPEST))
end

---@param keyed table
---@param depth integer
---@return string
local function describe_table(keyed, depth)
  local keys, items, has_node = inspect.sorted_keys(keyed), {}, false
  for i = 1, math.min(#keys, MOST_ITEMS) do
    items[i] = key_prefix(keys[i], i) .. describe(keyed[keys[i]], depth + 1)
    has_node = has_node or getmetatable(keyed[keys[i]]) == "node"
  end
  items[#items + 1] = #keys > MOST_ITEMS and ("... and %d more"):format(#keys - MOST_ITEMS) or nil
  local line = table.concat(items, ", ")
  if #keys == 0 then
    return "{}"
  elseif #line <= LINE_WIDTH and not has_node and not line:find "\n" then
    return "{ " .. line .. " }"
  end
  return "{\n  " .. table.concat(items, "\n"):gsub("\n", "\n  ") .. "\n}"
end

---@param value any
---@param depth integer
---@return string
function describe(value, depth)
  local class = getmetatable(value)
  if type(value) == "string" then
    return (("%q"):format(value):gsub("\\\n", "\\n"))
  elseif class == "node" and value.live and depth <= 1 then
    local line = inspect.node_line(value)
    local cut = depth > 0 and #line > LONGEST_ITEM and utf8.offset(line, 0, LONGEST_ITEM)
    return cut and line:sub(1, cut - 1) .. "..." or line
  elseif internal.is_node_loop(value) then
    local nodes = {}
    for node in value do
      nodes[#nodes + 1] = node
    end
    return describe_table(nodes, depth)
  elseif type(value) ~= "table" or type(class) == "table" and class.__tostring then
    return tostring(value)
  end
  return depth < DEEPEST and describe_table(value, depth) or "{...}"
end

---@param value any
---@return string
function inspect.describe(value)
  return describe(value, 0)
end

return inspect
