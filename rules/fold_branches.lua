-- Replaces each branch on a known condition with the side that it takes. See docs/folding.md.
local calls = require "support.calls"
local graft = require "graft"
local ports = require "support.ports"
local sink_constants = require "support.sinking"
local steps = require "support.steps"
local op, passes = graft.op, graft.passes

-- One round settles all the conditions that are known. The next finds those that this uncovered.
local MOST_ROUNDS = 100

---The function that an If or a Case runs for this condition.
---@param branch graft.Node
---@param condition graft.Tensor
---@return { name: string }?
local function chosen_function(branch, condition)
  local attr = branch.attr
  if condition.rank > 0 or condition.dtype:find "complex" then
    return nil
  end
  local value = condition:item()
  if attr.branches then
    return attr.branches[value + 1] or attr.branches[#attr.branches]
  end
  return (value == false or value == 0 or value == "") and attr.else_branch or attr.then_branch
end

---A branch that TensorFlow does not lower runs all its stateful nodes. A call runs what it needs.
---@param body graft.Body
local function require_effects(body)
  local is_required = {}
  for _, result in ipairs(body:control_results()) do
    is_required[result:control_inputs()[1] or result] = true
  end
  for node in body:nodes() do
    if node.stateful and not is_required[node] and not node:consumers()[1] then
      body:add_control_result(node)
    end
  end
end

---@param branch graft.Node
---@return string? function_name Of the call that now stands in its place.
local function make_call(branch)
  local body, arguments = branch.body, branch:inputs()
  local condition = table.remove(arguments, 1)
  local chosen = condition and condition.constant and chosen_function(branch, condition.constant)
  local callee = chosen and body.graph:body(chosen.name)
  if not callee or body.generic then
    return nil
  elseif not branch.attr._lower_using_switch_merge then
    require_effects(callee)
  end
  local call_op = branch.stateful and op.StatefulPartitionedCall or op.PartitionedCall
  local types = graft.attr("list(type)", branch.attr.Tout)
  local call = body:add(call_op { arguments, f = chosen, Tout = types }, branch)
  call:copy_control_inputs(condition.node)
  body:replace(branch, branch.output_count > 0 and call:outputs() or call)
  body:remove_unused(condition.node)
  return callee.name
end

---@param graph graft.Graph
---@return boolean is_changed
local function fold_function_branches(graph)
  local earlier_uses, chosen = calls.count_uses(graph), {}
  for _, branch in ipairs(steps.nodes_with(graph, "branch")) do
    chosen[#chosen + 1] = branch.live and make_call(branch) or nil
  end
  if #chosen > 0 then
    calls.remove_abandoned(graph, earlier_uses)
    steps.try(graph, passes.inline_functions { functions = chosen })
  end
  return #chosen > 0
end

---@param graph graft.Graph
local function sink_conditions(graph)
  sink_constants(graph, function(sinker)
    for _, branch in ipairs(steps.nodes_with(graph, "branch")) do
      sinker:sink(branch, 1)
    end
    for _, switch in ipairs(steps.nodes_with(graph, "switch")) do
      if switch.body.is_function then
        sinker:sink(switch, 2)
      end
    end
  end)
end

---@param graph graft.Graph
---@return boolean is_changed
local function fold_once(graph)
  if graph:functions()[1] then
    sink_conditions(graph)
  end
  steps.must(graph, passes.fold_constants { max_growth = 0 })
  local switch_count = #steps.nodes_with(graph, "switch")
  steps.must(graph, passes.fold_switches)
  local has_lost_switches = #steps.nodes_with(graph, "switch") < switch_count
  return graph:has_trait "branch" and fold_function_branches(graph) or has_lost_switches
end

---@param graph graft.Graph
local function trim_branches(graph)
  local bodies = {}
  for _, branch in ipairs(steps.nodes_with(graph, "branch")) do
    bodies[#bodies + 1] = branch:callees()[1]
  end
  ports.trim(calls.callers(graph), bodies)
end

return graft.pass "fold_branches" {
  doc = "Replaces each branch whose condition is known with the side that it takes: If, Case, and "
    .. "TensorFlow 1's Switch and Merge, nested or in loops. The other branches lose the inputs "
    .. "and results that nothing uses.",
  keeps_shapes = true,
  run = function(graph)
    for _ = 1, MOST_ROUNDS do
      if not (graph:has_trait("branch", "switch") and fold_once(graph)) then
        break
      end
    end
    if graph:has_trait "branch" then
      trim_branches(graph)
    end
  end,
}
