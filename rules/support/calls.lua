-- Follows calls, branches and loops into their functions.
local calls = {}

local MOST_IDENTITIES = 4
local HARMLESS =
  { pure = true, random = true, reads_files = true, reads_table = true, reads_state = true }

---The traits of the ops that TensorFlow 1 makes its branches and loops of.
calls.OLD_FLOW = { "switch", "merge", "enter", "exit", "next_iteration", "loop_condition" }

---Whether the node does nothing but give its results, leaving aside the functions that it names.
---@param node graft.Node
---@return boolean
function calls.is_harmless(node)
  return HARMLESS[node.effect] and not node:has_trait "communicates" or false
end

---The functions that `starts` accepts or that a node which it accepts runs, with all that they run.
---@param graph graft.Graph
---@param starts fun(place: graft.Node | graft.Body): any
---@return table<graft.Body, boolean>
function calls.reached_from(graph, starts)
  local functions, pending, is_reached = graph:functions(), {}, {}
  ---@param bodies graft.Body[]
  local function reach(bodies)
    for _, body in ipairs(bodies) do
      if not is_reached[body] then
        pending[#pending + 1], is_reached[body] = body, true
      end
    end
  end
  for _, body in ipairs(functions) do
    reach { starts(body) and body or nil }
  end
  if #functions > 0 then
    for node in graph:nodes() do
      local callees = node:callees()
      reach(callees[1] and starts(node) and callees or {})
    end
  end
  for _, body in ipairs(pending) do
    for node in body:nodes() do
      reach(node:callees())
    end
  end
  return is_reached
end

---Which of a node's inputs, from 1, is the first argument of its functions. nil unless it is a
---call, a branch or a loop.
---@param node graft.Node
---@return integer?
function calls.first_argument(node)
  return node:has_trait "branch" and 2 or node:has_trait("call", "loop") and 1 or nil
end

---Whether a loop's body gives the argument back as it is, in this result.
---@param argument graft.Node
---@param result graft.Node
---@return boolean
function calls.is_invariant(argument, result)
  local value = result:input(1)
  for _ = 1, MOST_IDENTITIES do
    value = value and value.node.op == "Identity" and value.node:input(1) or value
  end
  return value ~= nil and value.node == argument
end

---@class graft.Callers
---@field of table<graft.Body, graft.Node[]?> The nodes that name each function.
---@field positions table<graft.Node, integer?> Of each argument, from 1.
---@field is_invariant table<graft.Body, boolean[]> Whether each argument is given back as it is.
---@field is_sound table<graft.Node, boolean> Remembered, as a caller may be wide.

---@param graph graft.Graph
---@return graft.Callers
function calls.callers(graph)
  local callers = { of = {}, positions = {}, is_invariant = {}, is_sound = {} }
  local functions = graph:functions()
  for _, body in ipairs(functions) do
    local results, is_invariant = body:results(), {}
    for i, argument in ipairs(body:arguments()) do
      callers.positions[argument] = i
      is_invariant[i] = results[i] ~= nil and calls.is_invariant(argument, results[i])
    end
    callers.is_invariant[body] = is_invariant
  end
  if #functions > 0 then
    for node in graph:nodes() do
      for _, callee in ipairs(node:callees()) do
        callers.of[callee] = callers.of[callee] or {}
        table.insert(callers.of[callee], node)
      end
    end
  end
  return callers
end

---Whether only the graph's own nodes call the function, and nothing else relies on its arguments.
---@param body graft.Body
---@return boolean
function calls.is_private(body)
  return not (body.pinned or body.generic or body.attr.api_implements or body.attr._implements)
end

---All the values that an argument may stand for; nil when they are not known, or it is no argument.
---@param callers graft.Callers
---@param argument graft.Node
---@return graft.Value[]?
function calls.passed_values(callers, argument)
  local values, body, position = {}, argument.body, callers.positions[argument]
  if not position or not calls.is_private(body) then
    return nil
  end
  for i, caller in ipairs(callers.of[body] or {}) do
    callers.is_sound[caller] = callers.is_sound[caller] or caller.sound
    local first = callers.is_sound[caller] and calls.first_argument(caller)
    values[i] = first and caller:input(first + position - 1) or nil
    local round = first and caller:has_trait "loop" and body.graph:body(caller.attr.body.name)
    if not values[i] or round and not callers.is_invariant[round][position] then
      return nil
    end
  end
  return values
end

---The functions that hold a node which `accepts` takes, however deep in calls it lies.
---@param graph graft.Graph
---@param accepts fun(node: graft.Node): any
---@return table<graft.Body, boolean>
function calls.leading_to(graph, accepts)
  local callers, pending, is_found = calls.callers(graph), {}, {}
  for _, body in ipairs(graph:functions()) do
    for node in body:nodes() do
      pending[#pending + 1] = accepts(node) and node or nil
    end
  end
  for _, node in ipairs(pending) do
    for _, caller in ipairs(not is_found[node.body] and callers.of[node.body] or {}) do
      pending[#pending + 1] = caller
    end
    is_found[node.body] = true
  end
  return is_found
end

---How many times nodes name each function.
---@param graph graft.Graph
---@return table<graft.Body, integer?>
function calls.count_uses(graph)
  local counts = {}
  for node in graph:nodes() do
    for _, callee in ipairs(node:callees()) do
      counts[callee] = (counts[callee] or 0) + 1
    end
  end
  return counts
end

---Removes the functions that were in use and no longer are, and then those that only they used.
---@param graph graft.Graph
---@param earlier_uses table<graft.Body, integer?> From `count_uses`.
function calls.remove_abandoned(graph, earlier_uses)
  local uses, unused = calls.count_uses(graph), {}
  for _, body in ipairs(graph:functions()) do
    unused[#unused + 1] = earlier_uses[body] and not uses[body] and body or nil
  end
  for _, body in ipairs(unused) do
    if not body.pinned then
      for node in body:nodes() do
        for _, callee in ipairs(node:callees()) do
          uses[callee] = uses[callee] - 1
          unused[#unused + 1] = uses[callee] == 0 and callee or nil
        end
      end
      graph:remove_function(body)
    end
  end
end

return calls
