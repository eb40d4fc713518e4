-- Finds the constants that the lossy steps may change: those that serve only as the weights of
-- products, convolutions and embeddings. There small errors stay small. In a variance, a mask or a
-- table of bounds they need not.
local graft = require "graft"
local calls = require "support.calls"
local selection = require "support.selection"
local use_index = require "support.use_index"

local weights = {}

---@class graft.Weights
---@field node graft.Node
---@field tensor graft.Tensor
---@field axis integer That of the output channels, from 0.

-- What a value is used for: as weights, with their channels on this axis from -1 at the end; nil
-- for nothing that its elements matter to; or false for anything else.
---@alias graft.WeightUse integer | false | nil

local LONGEST_PATH = 64

---@param node graft.Node
---@param position integer
---@return graft.WeightUse
local function einsum_axis(node, position)
  local left, right, result = node.attr.equation:match "^(.-),(.-)%->(.*)$"
  local own, other = left, right
  if position == 2 then
    own, other = right, left
  end
  for axis = -1, own and -#own or 0, -1 do
    local label = own:sub(axis, axis)
    if result:find(label, 1, true) and not other:find(label, 1, true) then
      return axis
    end
  end
  return own ~= nil and -1
end

---@param node graft.Node A product, a convolution or a gather.
---@param position integer
---@return graft.WeightUse
local function layer_axis(node, position)
  local attr = node.attr
  if node.op == "Einsum" then
    return einsum_axis(node, position)
  elseif node:has_trait "convolution" then
    return position == 2 and ((node.op:find "Depthwise" or node.op:find "Backprop") and -2 or -1)
  elseif not node:has_trait "product" then
    local axis = node:input(3)
    local takes_rows = not axis or axis.constant and axis.constant:item() == 0
    return position == 1 and takes_rows and #(node:input(1).shape or {}) > 1 and -1 or false
  elseif position == 1 then
    return (attr.transpose_a or attr.adj_x) and -1 or -2
  end
  return position == 2 and ((attr.transpose_b or attr.adj_y) and -2 or -1)
end

-- The input whose elements an op hands on, all or some, in any type and order.
local REARRANGED = { Cast = 1, Slice = 1, Split = 2, SplitV = 1, StridedSlice = 1, Transpose = 1 }

---@param a graft.WeightUse
---@param b graft.WeightUse
---@return graft.WeightUse
local function both(a, b)
  return a ~= false and b ~= false and (a or b)
end

---Returns a function that tells what a value is used for. It looks at each node once.
---@return fun(value: graft.Value, depth: integer): graft.WeightUse
local function new_tracer()
  local uses_of, known, arguments, results = use_index(), {}, {}, {}
  local returns_invariant = {}
  local use_of

  ---@param node graft.Node
  ---@param index integer Of the argument.
  ---@param depth integer
  local function use_in_functions(node, index, depth)
    local use = nil
    for _, callee in ipairs(node:callees()) do
      arguments[callee] = arguments[callee] or callee:arguments()
      results[callee] = results[callee] or callee:results()
      local argument, result = arguments[callee][index], results[callee][index]
      if node:has_trait "loop" and callee.name == node.attr.body.name and argument and result then
        -- The way from one round to the next is no use of the weights.
        returns_invariant[result] = calls.is_invariant(argument, result)
        use = both(use, returns_invariant[result] and use_of(node:output(index - 1), depth))
      end
      use = both(use, argument ~= nil and use_of(argument, depth))
    end
    return use
  end

  ---@param node graft.Node
  ---@param position integer
  ---@param depth integer
  ---@return graft.WeightUse
  local function use_by(node, position, depth)
    local first = calls.first_argument(node)
    if returns_invariant[node] or node:has_trait "reads_shape" then
      return nil
    elseif node:has_trait("product", "convolution") or node.op:find "^GatherV?2?$" then
      return layer_axis(node, position)
    elseif first then
      return position >= first and use_in_functions(node, position - first + 1, depth)
    elseif node:has_trait "forwards" and node.effect == "pure" then
      return use_of(node:output(position - 1), depth)
    end
    local data = node:has_trait("reshapes", "enter", "switch") and 1 or REARRANGED[node.op]
    if position ~= data or not node.output_count then
      return false
    end
    local use = nil
    for _, output in ipairs(node:outputs()) do
      use = both(use, use_of(output, depth))
    end
    local order = use and node.op == "Transpose" and node:input(2).constant
    return order and -use <= order.size and order:item(order.size + use + 1) - order.size or use
  end

  function use_of(value, depth)
    local node, index = value.node, value.index or 0
    known[node] = known[node] or {}
    local found = known[node]
    if node.kept or (node.may_be_output and index == 0) or depth > LONGEST_PATH then
      return false
    elseif not found[index] then
      found[index] = { use = false } -- Until it is known, in case a function calls itself.
      local use = nil
      for _, edge in ipairs(uses_of(node)[index] or {}) do
        use = both(use, use_by(edge.node, edge.position, depth + 1))
      end
      found[index].use = use
    end
    return found[index].use
  end
  return use_of
end

---Adds the parameters that choose the weights to a step's own.
---@param params table<string, table>
---@return table<string, table>
function weights.params(params)
  params.minimum_size = { default = 1024, minimum = 0, doc = "Fewer elements stay as they are." }
  params.nodes = selection.params({}).nodes
  return params
end

---@param graph graft.Graph
---@param params { nodes: string[]?, minimum_size: integer }
---@return graft.Weights[]
local function find(graph, params)
  local found, use_of = {}, new_tracer()
  for _, node in ipairs(selection.nodes(graph, { nodes = params.nodes })) do
    local tensor = node.op == "Const" and node.dtype == "float" and node.constant
    -- One that repeats its last value is small in the file already.
    local is_large = tensor
      and tensor.size >= math.max(params.minimum_size, 2)
      and tensor.stored > tensor.size // 4
    local use = is_large and use_of(node, 0)
    if tensor and use then
      found[#found + 1] = { node = node, tensor = tensor, axis = math.max(tensor.rank + use, 0) }
    end
  end
  return found
end

---@param tensor graft.Tensor
---@return number
local function count_zeros(tensor)
  return tensor:equal(0):cast("int32"):sum():item()
end

---Offers each tensor of weights to `approximate`, which gives its new values and a function that
---stores them, or nil. Reports the largest error.
---@param graph graft.Graph
---@param params { nodes: string[]?, minimum_size: integer }
---@param approximate fun(weights: graft.Weights): graft.Tensor?, function?
function weights.approximate(graph, params, approximate)
  local largest, worst, count = 0, nil, 0
  for _, found in ipairs(find(graph, params)) do
    local old = found.tensor
    local new, store
    if old:is_finite():all():item() then
      new, store = approximate(found)
    end
    local distance = new and (new - old):abs():max():item()
    local zeros = new and count_zeros(old)
    if new and count_zeros(new) - zeros > (old.size - zeros) / 4 and not params.nodes then
      graft.note(found.node, "it stays: beside its largest values, many others would become zero")
    elseif store and distance < math.huge then
      if not worst or distance > largest then
        largest, worst = distance, found.node.name
      end
      count = count + 1
      store()
    end
  end
  if worst then
    local text = "%d tensor%s changed; the largest error is %.3g, in %s"
    graft.note(text:format(count, count == 1 and "" or "s", largest, worst))
    graft.fact("largest_weight_error", largest)
  elseif graph:has_trait "variable" then
    graft.warn "the weights are variables, and stay as they are: run freeze_variables first"
  end
end

return weights
