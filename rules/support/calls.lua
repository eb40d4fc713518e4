-- Follows calls, branches and loops into their functions.
local calls = {}

local MOST_IDENTITIES = 4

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
