-- Removes the arguments that functions do not use, and the results of branches that nothing does.
local calls = require "support.calls"
local graft = require "graft"

local ports = {}

-- The gradient of a loop takes its first two variables for the counter and its limit.
local FIXED_LOOP_VARIABLES = 2

---@generic T
---@param list T[]
---@param is_dropped table<integer, boolean>
---@return T[]
local function without(list, is_dropped)
  local rest = {}
  for i, item in ipairs(list) do
    if not is_dropped[i] then
      rest[#rest + 1] = item
    end
  end
  return rest
end

---The node's functions, if nothing else would see a change to their signatures.
---@param node graft.Node
---@param callers graft.Callers
---@return graft.Body[]?
local function own_functions(node, callers)
  local callees = node:callees()
  local is_plain = calls.first_argument(node) and node.sound and not node.body.generic
  if node.kept or node.may_be_output or not is_plain then
    return nil
  end
  local count = #node:inputs() - calls.first_argument(node) + 1
  for _, body in ipairs(callees) do
    if #callers.of[body] ~= 1 or not calls.is_private(body) or #body:arguments() ~= count then
      return nil
    end
  end
  return callees[1] and callees
end

---@param node graft.Node
---@param index integer From 1.
local function is_output_used(node, index)
  return #node:output(index - 1):consumers() > 0
end

---Whether a loop's body does nothing with a variable but hand it to the next round.
---@param argument graft.Node
---@param result graft.Node
local function only_goes_round(argument, result)
  local node = calls.is_invariant(argument, result) and argument
  while node and node ~= result and #node:control_consumers() + #node:control_inputs() == 0 do
    local consumers = node:consumers()
    node = #consumers == 1 and consumers[1]
  end
  return node == result
end

---@param node graft.Node
---@param callees graft.Body[]
---@return table<integer, boolean>
local function unused_arguments(node, callees)
  local is_unused, is_loop = {}, node:has_trait "loop"
  for _, body in ipairs(callees) do
    local results = is_loop and body.name == node.attr.body.name and body:results()
    for i, argument in ipairs(body:arguments()) do
      if is_unused[i] == false or is_loop and i <= FIXED_LOOP_VARIABLES then
        is_unused[i] = false
      elseif results then
        is_unused[i] = not is_output_used(node, i) and only_goes_round(argument, results[i])
      else
        is_unused[i] = #argument:consumers() + #argument:control_consumers() == 0
      end
    end
  end
  return is_unused
end

---@param node graft.Node
---@return table<integer, boolean>
local function unused_results(node)
  local is_unused, is_any_used = {}, false
  for i = 1, node:has_trait "branch" and node.output_count or 0 do
    is_unused[i] = not is_output_used(node, i)
    is_any_used = is_any_used or not is_unused[i]
  end
  return is_any_used and is_unused or {}
end

---A write that only led to a dropped result still happens.
---@param body graft.Body
---@param is_dropped table<integer, boolean>
local function drop_results(body, is_dropped)
  local has_effects = {}
  for _, node in ipairs(body:sorted_nodes()) do
    has_effects[node] = not calls.is_harmless(node) or node:has_trait "checks" or node:callees()[1]
    for _, inputs in ipairs { node:inputs(), node:control_inputs() } do
      for _, input in ipairs(inputs) do
        has_effects[node] = has_effects[node] or has_effects[input.node]
      end
    end
  end
  for i, result in ipairs(body:results()) do
    local source = is_dropped[i] and result:input(1).node
    if source then
      body:remove_port(result)
      if has_effects[source] then
        body:add_control_result(source)
      end
      body:remove_unused(source)
    end
  end
end

---@param body graft.Body
---@param is_dropped table<integer, boolean>
local function drop_arguments(body, is_dropped)
  for i, argument in ipairs(body:arguments()) do
    if is_dropped[i] then
      body:remove_port(argument)
    end
  end
  local shapes = body.attr._input_shapes
  body.attr._input_shapes = shapes and graft.attr("list(shape)", without(shapes, is_dropped))
end

---Removes what only computed these former inputs. The node still waits for what that waited for.
---@param node graft.Node
---@param values graft.Value[]
local function release(node, values)
  local sources = {}
  for i, value in ipairs(values) do
    sources[i] = value.node
  end
  for _, source in ipairs(sources) do
    local is_spare = source.live and source.disposable and source.pure
    if is_spare and not source:has_trait("placeholder", table.unpack(calls.OLD_FLOW)) then
      for _, input in ipairs(source:inputs()) do
        values[#values + 1], sources[#sources + 1] = input, input.node
      end
      node:copy_control_inputs(source)
      node.body:remove(source)
    end
  end
  for i, source in ipairs(sources) do
    if source.live and (source:input(1) or source:control_inputs()[1] or source.has_effects) then
      node:wait_for(values[i])
    end
  end
end

---Puts a node with fewer inputs and outputs in the place of one.
---@param node graft.Node
---@param drops_argument table<integer, boolean>
---@param drops_result table<integer, boolean>
---@return graft.Node
local function narrow(node, drops_argument, drops_result)
  local body, first, fields, dropped = node.body, calls.first_argument(node), {}, {}
  for position, input in ipairs(node:inputs()) do
    table.insert(drops_argument[position - first + 1] and dropped or fields, input)
  end
  local types = node:has_trait "loop" and "T" or "Tout"
  fields[types] = graft.attr("list(type)", without(node.attr[types], drops_result))
  local new = body:add(graft.like(node)(fields), node)
  for _, name in ipairs { "output_shapes", "_output_shapes" } do
    if node:has_attr(name) then
      new.attr[name] = graft.attr("list(shape)", without(node.attr[name], drops_result))
    end
  end
  new.attr._read_only_resource_inputs = nil
  if node.attr._num_original_outputs then
    local originals = table.move(node:outputs(), 1, node.attr._num_original_outputs, 1, {})
    new.attr._num_original_outputs = #without(originals, drops_result)
  end
  for i, output in ipairs(without(node:outputs(), drops_result)) do
    body:move_uses(output, new:output(i - 1))
  end
  new:copy_control_inputs(node)
  body:move_control_uses(node, new)
  local name = node.name
  body:remove(node)
  new.name = name
  release(new, dropped)
  return new
end

---@param is_chosen table<integer, boolean>
local function is_any(is_chosen)
  for _, value in pairs(is_chosen) do
    if value then
      return true
    end
  end
  return false
end

---@param node graft.Node
---@param callers graft.Callers
---@return boolean is_changed
local function trim_node(node, callers)
  local callees = own_functions(node, callers)
  if not callees then
    return false
  end
  local drops_result = unused_results(node)
  for _, body in ipairs(is_any(drops_result) and callees or {}) do
    drop_results(body, drops_result)
  end
  local drops_argument = unused_arguments(node, callees)
  -- A node needs one input at least, to be built like another.
  drops_argument[1] = drops_argument[1] and node:has_trait "branch"
  if not (is_any(drops_argument) or is_any(drops_result)) then
    return false
  elseif node:has_trait "loop" then
    drops_result = drops_argument
    drop_results(assert(node.body.graph:body(node.attr.body.name)), drops_result)
  end
  for _, body in ipairs(callees) do
    drop_arguments(body, drops_argument)
  end
  local new = narrow(node, drops_argument, drops_result)
  for _, body in ipairs(callees) do
    callers.of[body] = { new }
  end
  return true
end

---Trims these functions, and then those around them, which may have only passed an argument on.
---@param callers graft.Callers
---@param bodies graft.Body[]
function ports.trim(callers, bodies)
  local is_done = {}
  for _, body in ipairs(bodies) do
    local caller = not is_done[body] and callers.of[body] and callers.of[body][1]
    is_done[body] = true
    if caller then
      local outer = caller.body
      if trim_node(caller, callers) then
        bodies[#bodies + 1], is_done[outer] = outer, false
      end
    end
  end
end

return ports
