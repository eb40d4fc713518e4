-- Removes the writes that give a variable the value that it has. See docs/folding.md.
--
-- Keras moves a batch norm's averages in every call, and lets the training flag choose where to.
-- Once that is false they move nowhere, but such a write would still keep them from being frozen.
local graft = require "graft"
local steps = require "support.steps"
local op = graft.op

local MOST_STEPS = 16

---@param value graft.Value
---@return graft.Value
local function skip_identities(value)
  for _ = 1, MOST_STEPS do
    local node = value.node
    if node.op ~= "Identity" and node.op ~= "RefIdentity" or not node:input(1) then
      break
    end
    value = node:input(1)
  end
  return value
end

---Whether a value is that of the variable. At inference, a fused norm gives its statistics back.
---@param value graft.Value
---@param variable graft.Value
local function is_value_of(value, variable)
  value = skip_identities(value)
  local node = value.node
  local is_statistic = value.index == 1 or value.index == 2
  if node.op:find "^FusedBatchNormV?%d?$" and is_statistic and not node.attr.is_training then
    value = skip_identities(node:input(3 + value.index))
  end
  if value.node.op == "ReadVariableOp" then
    value = skip_identities(value.node:input(1))
  end
  return value == variable
end

---Whether a value is (variable - variable) * rate.
---@param value graft.Value
---@param variable graft.Value
local function is_no_change(value, variable)
  local product = skip_identities(value).node
  local rate = product.op == "Mul" and skip_identities(product:input(2)).constant
  local is_scaled = rate and rate:is_finite():all():item()
  local difference = is_scaled and skip_identities(product:input(1)).node
  return difference
    and difference.op == "Sub"
    and is_value_of(difference:input(1), variable)
    and is_value_of(difference:input(2), variable)
end

local IS_IDLE = {
  Assign = is_value_of,
  AssignVariableOp = is_value_of,
  AssignSub = is_no_change,
  AssignSubVariableOp = is_no_change,
}

---The variables that something else may write to before one of the writes, which would undo that.
---@param writes graft.Node[]
---@return table<graft.Node, boolean>
local function written_before(writes)
  local pending, is_seen, is_written = table.move(writes, 1, #writes, 1, {}), {}, {}
  for _, write in ipairs(writes) do
    is_seen[write] = true
  end
  for i, node in ipairs(pending) do
    local may_write = i > #writes and (node.effect == "writes_state" or node.effect == "unknown")
    for _, inputs in ipairs { node:inputs(), node:control_inputs() } do
      for _, input in ipairs(inputs) do
        if may_write or node:callees()[1] or node:has_trait("switch", "enter") then
          is_written[skip_identities(input).node] = true
        end
        pending[#pending + 1] = not is_seen[input.node] and input.node or nil
        is_seen[input.node] = true
      end
    end
  end
  return is_written
end

---What stands in its place waits for what was read, but not for the arithmetic on that.
---@param write graft.Node
local function remove(write)
  local body, value = write.body, write:input(2).node
  local replacement = write.output_count == 0 and op.NoOp {} or op.RefIdentity { write:input(1) }
  local rest, pending = body:add(replacement, write), { write:input(2) }
  for _, input in ipairs(pending) do
    local node = input.node
    if node.op == "Identity" or node.op == "Mul" or node.op == "Sub" then
      rest:copy_control_inputs(node)
      table.move(node:inputs(), 1, #node:inputs(), #pending + 1, pending)
    else
      rest:wait_for(input)
    end
  end
  body:replace(write, rest)
  body:remove_unused(value)
end

return graft.pass "remove_idle_writes" {
  doc = "Removes the writes that give a variable the value that it has, as Keras's batch norms do "
    .. "once their training flag is false.",
  keeps_shapes = true,
  run = function(graph)
    local writes = {}
    for _, write in ipairs(steps.nodes_with(graph, "writes_variable")) do
      local is_idle = write:input(2) and IS_IDLE[write.op]
      if is_idle and is_idle(write:input(2), skip_identities(write:input(1))) then
        writes[#writes + 1] = write
      end
    end
    local is_written = written_before(writes)
    for _, write in ipairs(writes) do
      if not is_written[skip_identities(write:input(1)).node] then
        remove(write)
      end
    end
  end,
}
