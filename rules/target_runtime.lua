-- Makes a model load in an older TensorFlow. See docs/models.md.
local graft = require "graft"
local defaults = require "support.defaults"
local older_ops = require "support.older_ops"

local MOST_LISTED = 12

---@alias graft.Runtime table<string, graft.Definition>

---@param definition? graft.Definition
---@param name string
---@return graft.AttrDefinition?
local function attr_of(definition, name)
  for _, attr in ipairs(definition and definition.attrs or {}) do
    if attr.name == name then
      return attr
    end
  end
end

---Steps back through the op's versions until the runtime has one.
---@param node graft.Node
---@param runtime graft.Runtime
local function lower(node, runtime)
  while not runtime[node.op] do
    local older = older_ops.by_name[node.op]
    if not older or (older.where and not older.where(node)) then
      return
    end
    if older.prepare then
      older.prepare(node)
    end
    node.op = older.op
  end
end

-- On CPUs and GPUs, "choose an algorithm" means Philox. Runtimes that lack this op lack the choice.
local CHOOSES_ALGORITHM, AUTOMATIC, PHILOX = "StatelessRandomGetKeyCounter", 3, 1

---@param node graft.Node
---@param definition graft.Definition
local function choose_algorithm(node, definition)
  for position, input in ipairs(definition.inputs) do
    local algorithm = input.name == "alg" and node:input(position).constant
    if algorithm and algorithm:item() == AUTOMATIC then
      node:set_input(position, node.body:add(graft.scalar(PHILOX, "int32")))
    end
  end
end

---@param choices any[]
---@param value any One value, or a list of them.
---@return any # A value that is not among the choices.
local function find_stray(choices, value)
  local is_allowed = {}
  for _, choice in ipairs(choices) do
    is_allowed[choice] = true
  end
  for _, item in ipairs(type(value) == "table" and value or { value }) do
    if not is_allowed[item] then
      return item
    end
  end
end

---@param node graft.Node
---@param old graft.Definition
---@param new? graft.Definition
---@param object fun(node: graft.Node, text: string)
local function drop_newer_attrs(node, old, new, object)
  for name, value in pairs(node.attr) do
    if name:sub(1, 1) ~= "_" and not attr_of(old, name) then
      local default = (attr_of(new, name) or {}).default
      local is_needless = older_ops.informing_attrs[name] or older_ops.repeats_a_check(node, name)
      if is_needless or defaults.same(value, default) then
        node.attr[name] = nil
      else
        object(node, ("%s has no attribute %s"):format(node.op, name))
      end
    end
  end
end

---@param node graft.Node
---@param old graft.Definition
---@param object fun(node: graft.Node, text: string)
local function fit_older_attrs(node, old, object)
  for _, attr in ipairs(old.attrs) do
    local has_own = node:has_attr(attr.name)
    local value = node.attr[attr.name]
    if not has_own and value ~= nil and not defaults.same(value, attr.default) then
      node.attr[attr.name] = value -- The default has changed, or is new.
    end
    local stray = attr.choices and value and find_stray(attr.choices, value)
    if stray and not (type(value) == "table" and value.placeholder) then
      object(node, ("%s does not take %s = %s"):format(node.op, attr.name, stray))
    end
  end
end

---Gathers what the runtime would refuse, with the first node and the count of each kind.
---@return fun(node: graft.Node, text: string) object
---@return fun() decline_if_any
local function objections()
  local list, by_text = {}, {}
  local function object(node, text)
    if not by_text[text] then
      local body = node.body.name and " in " .. node.body.name or ""
      by_text[text] = { text = text, place = node.name .. body, others = -1 }
      list[#list + 1] = by_text[text]
    end
    by_text[text].others = by_text[text].others + 1
  end
  local function decline_if_any()
    local lines = {}
    for i, item in ipairs(table.move(list, 1, MOST_LISTED, 1, {})) do
      local others = item.others > 0 and (" and %d more"):format(item.others) or ""
      lines[i] = ("%s (node %s%s)"):format(item.text, item.place, others)
    end
    lines[#lines + 1] = #list > MOST_LISTED and ("and %d more"):format(#list - MOST_LISTED) or nil
    if #lines > 0 then
      graft.decline("in that runtime, " .. table.concat(lines, "; "))
    end
  end
  return object, decline_if_any
end

return graft.pass "target_runtime" {
  doc = "Makes a model load in an older TensorFlow. Newer attributes go when they hold their "
    .. "default or only inform, and newer ops become older ones that do the same. It declines with "
    .. "a list of whatever remains.",
  params = { ops = { type = "file", doc = "The runtime's op definitions, as an OpList." } },
  keeps_shapes = true,
  run = function(graph, params)
    local runtime, current = graft.parse_ops(params.ops), {}
    if not next(runtime) then
      error("the file given as `ops` defines no op", 0)
    end
    local object, decline_if_any = objections()
    for node in graph:nodes() do
      lower(node, runtime)
      local op = node.op
      if runtime[op] then
        current[op] = current[op] or graft.definition(node)
        drop_newer_attrs(node, runtime[op], current[op], object)
        fit_older_attrs(node, runtime[op], object)
        if not runtime[CHOOSES_ALGORITHM] and op:find "^Stateless" then
          choose_algorithm(node, runtime[op])
        end
      elseif not graph:body(op) then
        object(node, ("there is no op %s"):format(op))
      end
    end
    decline_if_any()
  end,
}
