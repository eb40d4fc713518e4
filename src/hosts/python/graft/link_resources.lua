-- TensorFlow serializes a pipeline with copies of its variables and tables. This puts the live ones
-- in their place, by name.
local graft = require "graft"

local UNREACHABLE = "stage '%s' reads a variable or a table that graft cannot find in Python, and "
  .. "a copy would miss later changes; add that stage after the rewrite"

---@alias Address { container: string, name: string }

---@param text string
---@return table<string, Address[]> # For each function, the resources that it captures.
local function parse(text)
  local captures = {}
  for owner, container, name in text:gmatch "([^\t\n]+)\t([^\t]*)\t([^\n]+)" do
    captures[owner] = captures[owner] or {}
    table.insert(captures[owner], { container = container, name = name })
  end
  return captures
end

---The resources that a stage's functions take, in the order of the stage's inputs.
---@param stage graft.Node
---@param captures table<string, Address[]>
---@return { argument: graft.Node, address: Address? }[]
local function resource_arguments(stage, captures)
  local found = {}
  for _, attr in ipairs(graft.definition(stage).attrs) do
    local body = attr.type == "func" and stage.body.graph:body(stage.attr[attr.name].name)
    local addresses, before = body and captures[body.name] or {}, #found
    for _, argument in ipairs(body and body:arguments() or {}) do
      if argument:output(0).dtype == "resource" then
        found[#found + 1] = { argument = argument, address = addresses[#found - before + 1] }
      end
    end
  end
  return found
end

---@param argument graft.Node
---@param seen table<graft.Node, boolean>
---@return boolean
local function is_written(argument, seen)
  seen[argument] = true
  for _, user in ipairs(argument:consumers()) do
    if user.effect == "writes_state" or user.effect == "advances_generator" then
      return true
    end
    for i, input in ipairs(user:has_trait "call" and user:inputs() or {}) do
      local inner = input == argument and user:callees()[1]:arguments()[i]
      if inner and not seen[inner] and is_written(inner, seen) then
        return true
      end
    end
  end
  return false
end

---The node that makes a copy, which an Identity hands on once it is filled.
---@param handle graft.Value
---@return graft.Node?
local function changeable_copy(handle)
  local copy = handle.node.op == "Identity" and handle.node:input(1).node
  return copy and (copy:has_trait "variable" or copy.effect == "writes_state") and copy or nil
end

---@param graph graft.Graph
---@param handle graft.Value
---@param live graft.Node
local function relink(graph, handle, live)
  local fillers = handle.node:control_inputs()
  graph:move_uses(handle, live)
  graph:remove(handle.node)
  for _, filler in ipairs(fillers) do
    local copy, contents = filler:input(1).node, { table.unpack(filler:inputs(), 2) }
    graph:remove(copy == live and filler or { filler, copy })
    for _, value in ipairs(contents) do
      graph:remove_unused(value.node)
    end
  end
end

---@param copy graft.Node
---@param address Address
---@return graft.Node
local function rename(copy, address)
  copy.attr.container, copy.attr.shared_name = address.container, address.name
  if copy:has_trait "table" then
    copy.attr.use_node_name_sharing = false
  end
  return copy
end

return graft.pass "link_resources" {
  params = { handles = { type = "string", doc = "Lines of a function, a container and a name." } },
  run = function(graph, params)
    local captures, live = parse(params.handles), {}
    for _, stage in ipairs(graph.main:sorted_nodes()) do
      local is_stage = stage.live and graft.dataset_facts(stage)
      local arguments = is_stage and resource_arguments(stage, captures) or {}
      for _, handle in ipairs(is_stage and stage:inputs() or {}) do
        local use = handle.dtype == "resource" and table.remove(arguments, 1)
        local copy = use and handle.node.live and changeable_copy(handle)
        if use and copy and use.address then
          local key = use.address.container .. "/" .. use.address.name
          live[key] = live[key] or rename(copy, use.address)
          relink(graph, handle, live[key])
        elseif use and copy and not is_written(use.argument, {}) then
          graft.decline(UNREACHABLE:format(stage.name))
        end
      end
    end
  end,
}
