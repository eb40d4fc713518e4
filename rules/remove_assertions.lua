-- Removes assertions, with the branches and conditions that only served them.
--
-- Others wait for an assertion, and through it perhaps for a write. So each becomes a NoOp that
-- waits for the same nodes, and remove_control_dependencies then takes what orders nothing.
local calls = require "support.calls"
local graft = require "graft"
local steps = require "support.steps"
local op, passes = graft.op, graft.passes

---@param node graft.Node
local function replace_with_wait(node)
  local body, name = node.body, node.name
  local wait = body:add(op.NoOp {}, node)
  for _, input in ipairs(node:inputs()) do
    wait:wait_for(input)
  end
  wait:copy_control_inputs(node)
  body:move_control_uses(node, wait)
  body:remove(node)
  wait.name = name
end

---Whether the node computes something that nothing takes, as a condition now does.
---@param node graft.Node
---@param acts table<graft.Body, boolean>
local function is_idle(node, acts)
  local source = node:input(1)
  if not (source and node.sound) or node:consumers()[1] or node.kept or node.may_be_output then
    return false
  end
  for _, callee in ipairs(node:callees()) do
    if acts[callee] then
      return false
    end
  end
  -- TensorFlow 1 ties nodes to a branch by making them wait for an Identity of its Switch.
  local is_pivot = node.op == "Identity" and source.node:has_trait "switch"
  return calls.is_harmless(node)
    and not is_pivot
    and not node:has_trait("placeholder", "port", "checks", table.unpack(calls.OLD_FLOW))
end

---@param graph graft.Graph
local function remove_idle_nodes(graph)
  local acts = calls.leading_to(graph, function(node)
    return not calls.is_harmless(node) or node:has_trait "checks"
  end)
  for _, body in ipairs(graph:bodies()) do
    local nodes = body.generic and {} or body:sorted_nodes()
    for i = #nodes, 1, -1 do
      local node = nodes[i]
      if node.live and node:control_consumers()[1] and is_idle(node, acts) then
        replace_with_wait(node)
      elseif node.live and body.is_function then
        body:remove_unused(node)
      end
    end
  end
end

return graft.pass "remove_assertions" {
  doc = "Removes assertions, with the branches and conditions that only served them. The model "
    .. "then accepts the inputs that they refused.",
  keeps_shapes = true,
  run = function(graph)
    local earlier_uses, is_changed = calls.count_uses(graph), false
    for assertion in graph:nodes "Assert" do
      if assertion.sound and not assertion:consumers()[1] then
        replace_with_wait(assertion)
        is_changed = true
      end
    end
    if is_changed then
      local drop_waits = passes.remove_control_dependencies { keep_errors = false }
      steps.must(graph, { passes.fold_switches, remove_idle_nodes, drop_waits })
      calls.remove_abandoned(graph, earlier_uses)
    end
  end,
}
