local graft = require "graft"
local selection = require "support.selection"

---@param text string
---@return string[]
local function split(text)
  local items = {}
  for item in text:gsub("^%[(.*)%]$", "%1"):gmatch "[^,]+" do
    items[#items + 1] = item:match "^%s*(.-)%s*$"
  end
  return items
end

-- Each gives nil for text that is not of its type.
---@type table<string, fun(text: string): any>
local parsers = {
  string = tostring,
  type = tostring,
  float = tonumber,
  int = function(text)
    return math.tointeger(tonumber(text))
  end,
  bool = function(text)
    return ({ ["true"] = true, ["false"] = false })[text:lower()]
  end,
  func = function(text)
    return { name = text }
  end,
}

---@param text string
---@param parse_item fun(text: string): any
---@return any[]?
local function parse_list(text, parse_item)
  local items = split(text)
  for i, item in ipairs(items) do
    items[i] = parse_item(item)
    if items[i] == nil then
      return nil
    end
  end
  return items
end

function parsers.shape(text)
  return parse_list((text:gsub("%?", "-1")), parsers.int)
end

---@param text string
---@param type_name string
---@return any
local function parse(text, type_name)
  local item_type = type_name:match "^list%((.*)%)$"
  local parser = parsers[item_type or type_name]
  if not parser or item_type == "shape" then
    error(("a value of type %s cannot be given as text: use a rule file"):format(type_name), 0)
  end
  local value
  if item_type then
    value = parse_list(text, parser)
  else
    value = parser(text)
  end
  if value == nil then
    error(("%q is not of type %s"):format(text, type_name), 0)
  end
  return graft.attr(type_name, value)
end

---@param node graft.Node
---@param params { name: string, value: string, type: string? }
---@return string? type nil when the node's op has no such attribute.
local function type_for(node, params)
  local definition = graft.definition(node)
  if definition and params.name:sub(1, 1) ~= "_" then
    for _, attr in ipairs(definition.attrs) do
      if attr.name == params.name then
        return attr.type
      end
    end
    return nil
  end
  for _, guess in ipairs { "bool", "int", "float" } do
    if not params.type and parsers[guess](params.value) ~= nil then
      return guess
    end
  end
  return params.type or "string"
end

return graft.pass "set_attribute" {
  doc = "Sets an attribute on the nodes whose op has it. Any node can have one that starts with _.",
  params = selection.params {
    name = { type = "string", doc = "The attribute." },
    value = { type = "string", doc = "Its value, as in true, 0.5, SAME, float or 1,2,2,1." },
    type = {
      type = "string",
      optional = true,
      doc = "Its type, as in list(int), where no op says. By default it is told from the value.",
    },
  },
  run = function(graph, params)
    local values, is_set = {}, false -- By op.
    for _, node in ipairs(selection.nodes(graph, params)) do
      if values[node.op] == nil then
        local type_name = type_for(node, params)
        values[node.op] = type_name and parse(params.value, type_name) or false
      end
      if values[node.op] then
        node.attr[params.name], is_set = values[node.op], true
      end
    end
    if not is_set then
      graft.decline(("none of the nodes has an op with the attribute %s"):format(params.name))
    end
  end,
}
