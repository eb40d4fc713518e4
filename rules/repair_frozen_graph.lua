-- TensorFlow's freezer makes each variable a constant, and leaves the ops that need a variable.
-- Such a graph fails to load with "incompatible with expected float_ref", or "resource".
local calls = require "support.calls"
local graft = require "graft"
local steps = require "support.steps"
local op = graft.op

local MOST_STEPS = 4
local TAKERS = graft.ops_with("switch", "enter", "reads_variable", "writes_variable")

-- What each op that passes a variable on or reads it becomes for a plain value.
local FOR_VALUES = {
  RefSwitch = "Switch",
  RefEnter = "Enter",
  RefIdentity = "Identity",
  RefMerge = "Merge",
  RefExit = "Exit",
  RefNextIteration = "NextIteration",
  ReadVariableOp = "Identity",
}

-- What an assignment gives the first time that it runs.
local RESULTS = { AssignAdd = op.AddV2, AssignSub = op.Sub }

---Whether the node's first input has to be a variable.
---@param node graft.Node
local function needs_variable(node)
  local definition = graft.definition(node)
  local first = definition and definition.inputs[1]
  return first and (first.is_ref or first.dtype == "resource" or node.attr.T == "resource")
end

---The nodes whose values reach an output. What a write is given does so only through its result.
---@param graph graft.Graph
---@return table<graft.Node, boolean>
local function observed_nodes(graph)
  local pending, is_observed = graph:kept_nodes(), {}
  for _, body in ipairs(graph:functions()) do
    for _, result in ipairs(body:results()) do
      pending[#pending + 1] = result
    end
  end
  for node in graph:nodes() do
    local acts = not calls.is_harmless(node) and not node:has_trait "writes_variable"
    pending[#pending + 1] = (node.may_be_output or acts) and node or nil
  end
  for _, node in ipairs(pending) do
    for _, input in ipairs(is_observed[node] and {} or node:inputs()) do
      pending[#pending + 1] = input.node
    end
    is_observed[node] = true
  end
  return is_observed
end

---@class (private) Use
---@field node graft.Node
---@field variable graft.Node The constant or the argument that was one.
---@field is_in_branch boolean?

---@param value graft.Value
local function is_frozen(value)
  local dtype = value.node:has_trait("constant", "port") and value.dtype
  return dtype and dtype ~= "resource" and not dtype:find "_ref$"
end

---@param graph graft.Graph
---@return table<graft.Body, boolean>
local function sides_of_branches(graph)
  local is_side = {}
  for _, branch in ipairs(steps.nodes_with(graph, "branch")) do
    for _, body in ipairs(branch:callees()) do
      is_side[body] = true
    end
  end
  return is_side
end

---Each node that takes a constant for a variable, after the one that passes it on.
---@param graph graft.Graph
---@return Use[]
local function broken_uses(graph)
  local uses, is_listed, sides = {}, {}, sides_of_branches(graph)
  for _, name in ipairs(TAKERS) do
    for node in graph:nodes(name) do
      local source = node:input(1)
      if source and is_frozen(source) and needs_variable(node) then
        uses[#uses + 1] = { node = node, variable = source.node, is_in_branch = sides[node.body] }
        is_listed[node] = true
      end
    end
  end
  for _, use in ipairs(uses) do
    local is_in_branch = use.is_in_branch or use.node:has_trait "switch"
    for _, node in ipairs(use.node:consumers()) do
      if not is_listed[node] and node:input(1).node == use.node and needs_variable(node) then
        uses[#uses + 1] = { node = node, variable = use.variable, is_in_branch = is_in_branch }
        is_listed[node] = true
      end
    end
  end
  return uses
end

---Whether it is average -= difference * rate, where a branch chooses the rate.
---@param write graft.Node
local function updates_average(write)
  local node = write.op:find "^AssignSub" and write:input(2).node
  for _ = 1, node and node.op == "Mul" and MOST_STEPS or 0 do
    node = node and (node:input(2) or node:input(1) or {}).node
    if node and node:has_trait("merge", "branch") then
      return true
    end
  end
  return false
end

---A write in a branch is taken for training. Any other that an output sees is the model's state.
---@param use Use
---@param is_observed table<graft.Node, boolean>
---@param globs string[]
local function check_write(use, is_observed, globs)
  for _, glob in ipairs(globs) do
    if use.variable:in_scope(glob) then
      return
    end
  end
  if is_observed[use.variable] and not (use.is_in_branch or updates_average(use.node)) then
    local reason = "the outputs read '%s', a variable that TensorFlow froze though '%s' writes "
      .. "to it in each run. Use the model from before freezing, or name it in -D discard_writes="
    graft.decline(reason:format(use.variable.name, use.node.name))
  end
end

---@param write graft.Node
---@param is_observed boolean
local function drop_write(write, is_observed)
  local body, old, new = write.body, write:input(1), write:input(2)
  local result = op.Identity { old }
  if is_observed and write.op == "Assign" then
    result = op.Identity { new }
  elseif is_observed and RESULTS[write.op] then
    result = RESULTS[write.op] { old, new }
  elseif is_observed and write.output_count > 0 then
    graft.decline(("the outputs use what '%s' writes to a frozen variable"):format(write.name))
  end
  local inputs = write:inputs()
  body:replace(write, body:add(result, write))
  for _, input in ipairs(inputs) do
    if input.node.live then
      body:remove_unused(input.node)
    end
  end
end

---@param node graft.Node
---@param dtype string
local function take_value(node, dtype)
  if node.op:find "Initialized" then
    node.body:replace(node, node.body:add(true, node))
  elseif FOR_VALUES[node.op] or node.attr.T == "resource" then
    node.op = FOR_VALUES[node.op] or node.op
    node.attr.T, node.attr._output_shapes = dtype, nil
  else
    graft.decline(("'%s' needs a variable: use the model from before freezing"):format(node.name))
  end
end

---A function's result may still name the output of the read that is now an Identity.
---@param body graft.Body
local function repair_results(body)
  for _, result in ipairs(body:results()) do
    local value = result:input(1)
    if value and not value.index and value.node.op == "Identity" then
      result:set_input(1, value.node)
    end
  end
end

return graft.pass "repair_frozen_graph" {
  doc = "Repairs a graph that TensorFlow's own freezer left with ops that need a variable, so that "
    .. "it fails to load with \"incompatible with expected float_ref\". The writes go.",
  params = {
    discard_writes = {
      type = "list",
      optional = true,
      doc = "Frozen variables whose writes go even though the outputs would see them.",
    },
  },
  run = function(graph, params)
    for _, body in ipairs(graph:functions()) do
      repair_results(body)
    end
    local uses = broken_uses(graph)
    local is_observed = #uses > 0 and observed_nodes(graph) or {}
    local writes = {}
    for _, use in ipairs(uses) do
      if use.node:has_trait "writes_variable" then
        check_write(use, is_observed, params.discard_writes or {})
        table.insert(writes, use.node)
      else
        take_value(use.node, use.variable.dtype)
      end
    end
    for _, write in ipairs(writes) do
      drop_write(write, is_observed[write])
    end
    if #writes > 0 then
      graft.note(("the writes to frozen variables were dropped, %d in all"):format(#writes))
    end
  end,
}
