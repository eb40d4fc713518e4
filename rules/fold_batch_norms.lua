-- Folds batch norms into the weights of the layers before them. See docs/folding.md.
--
-- At inference, a batch norm multiplies each channel by one number and adds another. A linear layer
-- can take on both: (conv(x, w) + b) * scale + shift = conv(x, w * scale) + (b * scale + shift).
local graft = require "graft"
local hints = require "support.hints"
local sink_constants = require "support.sinking"
local steps = require "support.steps"
local rule, op, any_of, constant = graft.rule, graft.op, graft.any_of, graft.constant

-- A linear op with constant weights, and the biases and changes of layout that follow it.
---@class (private) Layer
---@field linear graft.Node Its second input is the weights.
---@field weights graft.Tensor
---@field spread integer[] The shape in which one number for each channel lines up with the weights.
---@field biases graft.Node[]
---@field open_bias graft.Node? The last of them, unless a cast has changed the type since.
---@field dtype string Of the layer's result.
---@field narrowest string The type with the least range that the result has passed through.
---@field channels integer
---@field rank integer Of the layer's result.
---@field axis integer Where that has its channels, from 1.

local LONGEST_LAYER = 12
local DEEPEST_MASK = 5
local LARGEST_NORM_SCALE = 16 -- A scale up to this, with a shift after it, is taken for a norm.
local MOST_REPEATS = 1 << 20

-- The sizes between which weights keep their type's precision. No scale of at least `harmless`
-- takes much of it away, unless there was little to begin with.
local RANGES = {
  half = { largest = 65504, smallest = 2 ^ -14, harmless = 0.5 },
  bfloat16 = { largest = 3.38e38, smallest = 2 ^ -118, harmless = 2 ^ -20 },
  float = { largest = 3.4e38, smallest = 2 ^ -102, harmless = 2 ^ -20 },
  double = { largest = 1.79e308, smallest = 2 ^ -969, harmless = 2 ^ -20 },
}

---@param node graft.Node
---@param rank integer
local function channel_axis(node, rank)
  return (node.attr.data_format or ""):find "^NC" and 2 or rank
end

-- Each linear op gives the rank of its result and its layer's `spread`, from the weights' shape.
---@type table<string, fun(node: graft.Node, w: integer[]): integer?, integer[]?>
local LINEAR = {}

function LINEAR.Conv2D(_, w)
  return #w, { w[#w] }
end
LINEAR.Conv3D = LINEAR.Conv2D

function LINEAR.DepthwiseConv2dNative(_, w)
  return #w, { w[#w - 1], w[#w] }
end

-- With groups, a transposed convolution has more channels than its weights tell.
function LINEAR.Conv2DBackpropInput(node, w)
  local shape, channels = node.shape, w[#w - 1]
  return shape and shape[channel_axis(node, #w)] == channels and #w or nil, { channels, 1 }
end
LINEAR.Conv3DBackpropInputV2 = LINEAR.Conv2DBackpropInput

function LINEAR.MatMul(node, w)
  return 2, node.attr.transpose_b and { w[1], 1 } or { w[2] }
end

function LINEAR.BatchMatMulV2(node, w)
  local shape = node.shape
  return shape and #shape, node.attr.adj_y and { w[#w - 1], 1 } or { w[#w] }
end
LINEAR.BatchMatMul = LINEAR.BatchMatMulV2

function LINEAR.BatchMatMulV3(node, w)
  if node.attr.Tb == node.attr.Tout then
    return LINEAR.BatchMatMulV2(node, w)
  end
end

-- Each op that keeps channels apart gives the rank of its result and the axis that they end up on.
---@type table<string, fun(node: graft.Node, layer: Layer): integer?, integer?>
local PASSING = {}

---@param layer Layer
local function unchanged(_, layer)
  return layer.rank, layer.axis
end

PASSING.Snapshot = unchanged
for _, name in ipairs(graft.ops_with "forwards") do
  PASSING[name] = function(node, layer)
    if node.pure and node.output_count == 1 then
      return unchanged(node, layer)
    end
  end
end

function PASSING.Cast(node, layer)
  local range = RANGES[node.dtype]
  if range then
    layer.dtype, layer.open_bias = node.dtype, nil
    if range.largest < RANGES[layer.narrowest].largest then
      layer.narrowest = node.dtype
    end
    return unchanged(node, layer)
  end
end

function PASSING.BiasAdd(node, layer)
  local bias = node:input(2).constant
  if bias and bias.size == layer.channels and channel_axis(node, layer.rank) == layer.axis then
    table.insert(layer.biases, node)
    layer.open_bias = node
    return layer.rank, layer.axis
  end
end
PASSING.BiasAddV1 = PASSING.BiasAdd

function PASSING.Reshape(node, layer)
  local shape = node.shape
  if shape and layer.axis == layer.rank and shape[#shape] == layer.channels then
    return #shape, #shape
  end
end
PASSING.ExpandDims = PASSING.Reshape

function PASSING.Squeeze(node, layer)
  local dropped, axis = node.attr.squeeze_dims, layer.axis
  if #dropped ~= 1 then
    return PASSING.Reshape(node, layer)
  end
  local at = dropped[1] % layer.rank + 1
  return layer.rank - 1, at > axis and axis or at < axis and axis - 1 or nil
end

function PASSING.Transpose(node, layer)
  local order = node:input(2).constant
  for axis, from in ipairs(order and order.size == layer.rank and order:values() or {}) do
    if from + 1 == layer.axis then
      return layer.rank, axis
    end
  end
end

-- It follows a dilated convolution, and moves only the axes from the first to the last block.
function PASSING.BatchToSpaceND(node, layer)
  local blocks = node:input(2).constant
  return layer.rank, blocks and layer.axis > blocks.size + 1 and layer.axis or nil
end

---@param node graft.Node
---@return Layer?, string?
local function start_layer(node)
  local weights = node:input(2) and node:input(2).constant
  if not weights or weights.rank < 2 or weights.size == 0 or not RANGES[weights.dtype] then
    return nil, ("the weights of '%s' are not a constant of real numbers"):format(node.name)
  elseif weights.size - weights.stored > MOST_REPEATS then
    return nil, ("the weights of '%s' repeat one value, and would grow"):format(node.name)
  end
  local rank, spread = LINEAR[node.op](node, weights.shape)
  if not (rank and spread) then
    return nil, ("too little is known of the shape of '%s'"):format(node.name)
  end
  return {
    linear = node,
    weights = weights,
    spread = spread,
    biases = {},
    dtype = weights.dtype,
    narrowest = weights.dtype,
    channels = spread[1] * (spread[2] or 1),
    rank = rank,
    axis = channel_axis(node, rank),
  }
end

-- The layer that ends at `node`, if nothing else would see a change to its weights.
---@param node graft.Node
---@param length integer
---@return Layer?, string?
local function find_layer(node, length)
  local passes_on = PASSING[node.op] and node:input(1) and length < LONGEST_LAYER
  if not (LINEAR[node.op] or passes_on) then
    return nil, "it does not follow a convolution or a matrix product"
  elseif not node.sole_consumer then
    return nil, ("'%s' is needed elsewhere as it is"):format(node.name)
  elseif LINEAR[node.op] then
    return start_layer(node)
  end
  local layer, reason = find_layer(node:input(1).node, length + 1)
  if not layer then
    return nil, reason
  end
  local rank, axis = PASSING[node.op](node, layer)
  if not (rank and axis) then
    return nil, ("the channels cannot be followed through '%s'"):format(node.name)
  end
  layer.rank, layer.axis = rank, axis
  return layer
end

-- One number for each channel, unless the operand also varies or broadcasts along another axis.
---@param operand graft.Value
---@param layer Layer
---@return graft.Tensor?
local function per_channel(operand, layer)
  local tensor = assert(operand.constant)
  local length = tensor.shape[tensor.rank - (layer.rank - layer.axis)]
  local fits = tensor.size == 1 or (tensor.size == layer.channels and length == layer.channels)
  if fits and tensor.rank <= layer.rank then
    return tensor:reshape({ -1 }):cast("double"):broadcast_to { layer.channels }
  end
end

-- Gives the node a new second input. Whatever else uses the old constant keeps it.
---@param node graft.Node
---@param tensor graft.Tensor
local function set_operand(node, tensor)
  local old = node:input(2).node
  if old.sole_consumer and node:input(1).node ~= old then
    old.attr.value = tensor
    return
  end
  local copy = node.body:add(graft.like(old) { value = tensor })
  copy.name = node.body:unique_name(old.name)
  copy:copy_control_inputs(old)
  node:set_input(2, copy)
end

---@param tensor graft.Tensor
---@return number
local function magnitude(tensor)
  return math.max(tensor:max():item(), -tensor:min():item())
end

---@param layer Layer
---@param scale graft.Tensor
local function scale_weights(layer, scale)
  local weights = layer.weights
  local wide = weights.dtype == "double" and "double" or "float"
  local scaled = weights:cast(wide) * scale:reshape(layer.spread):cast(wide)
  set_operand(layer.linear, scaled:cast(weights.dtype))
end

-- The scale that each linear op is owed, listed in order and by node. The weights get it when all
-- rules are done, so that a norm of several nodes costs one copy of them and one rounding.
---@type table<graft.Node | integer, { layer: Layer, largest: number, scale?: graft.Tensor }>
local debts

-- Whether the scale would push a whole channel, or all weights of an input, down among the numbers
-- that have fewer digits. Single weights that are small beside their neighbours lose nothing.
---@param layer Layer
---@param scale graft.Tensor
local function underflows(layer, scale)
  local range, sizes = RANGES[layer.weights.dtype], scale:abs()
  if (sizes + sizes:equal(0):cast "double"):min():item() >= range.harmless then
    return false
  end
  local before = layer.weights:cast("double"):abs()
  local after = before * sizes:reshape(layer.spread)
  local channels, inputs = {}, {}
  for axis = 0, before.rank - 1 do
    local is_channel = (layer.spread[#layer.spread + axis + 1 - before.rank] or 1) > 1
    table.insert(is_channel and channels or inputs, axis)
  end
  for _, axes in ipairs { channels, inputs } do
    local typical = after:mean(axes)
    local is_lost = typical:less((before:mean(axes) * range.harmless):minimum(range.smallest))
    if (is_lost:cast "double" * typical):max():item() > 0 then
      return true
    end
  end
  return false
end

-- Adds to the layer's debt, unless its weights would then leave their type's range.
---@param layer Layer
---@param scale graft.Tensor
local function owe(layer, scale)
  local debt = debts[layer.linear] or { layer = layer, largest = magnitude(layer.weights) }
  local total = scale * (debt.scale or 1)
  local fits = magnitude(total) * math.max(debt.largest, 1) <= RANGES[layer.weights.dtype].largest
    and not underflows(layer, total)
  if fits then
    if not debt.scale then
      debts[#debts + 1], debts[layer.linear] = debt, debt
    end
    debt.scale = total
  end
  return fits
end

-- What becomes of each bias. The shift goes into the open one, or else follows them.
---@param layer Layer
---@param scale graft.Tensor?
---@param shift graft.Tensor?
---@return graft.Tensor[]? biases nil unless they are all finite.
local function new_biases(layer, scale, shift)
  local biases = {}
  for i, node in ipairs(layer.biases) do
    local scaled = node:input(2).constant:cast "double" * (scale or 1)
    biases[i] = (shift and node == layer.open_bias and scaled + shift or scaled):cast(node.dtype)
  end
  biases[#biases + 1] = shift and not layer.open_bias and shift:cast(layer.dtype) or nil
  for _, bias in ipairs(biases) do
    if not bias:is_finite():all():item() then
      return nil
    end
  end
  return biases
end

-- After a cast from half, a scale may take the result to where half cannot go. A norm does not, and
-- nothing is lost if the result is soon cast back, as in mixed precision.
---@param root graft.Node
---@param layer Layer
---@param scale graft.Tensor
local function stays_in_range(root, layer, scale)
  if layer.narrowest ~= "half" or layer.dtype == "half" or root.op:find "Norm" then
    return true
  end
  local node, largest = root.sole_consumer, 1
  if node and (node.op:find "^Add" or node.op == "Sub" or node.op == "BiasAdd") then
    node, largest = node.sole_consumer, LARGEST_NORM_SCALE
  end
  return magnitude(scale) <= largest or node ~= nil and node.op == "Cast" and node.dtype == "half"
end

-- Makes the layer that ends at `m.x` compute x * scale + shift, and returns that.
---@param m graft.Match
---@param layer Layer
---@param scale graft.Tensor?
---@param shift graft.Tensor?
local function absorb(m, layer, scale, shift)
  local format = layer.axis == layer.rank and "NHWC" or layer.axis == 2 and "NCHW"
  local needs_bias = shift and not layer.open_bias
  if needs_bias and not (format and layer.rank > 1) then
    return nil, "BiasAdd cannot reach the axis of the channels"
  elseif scale and not stays_in_range(m.root, layer, scale) then
    return nil, ("the scaled result might not fit %s"):format(layer.narrowest)
  end
  local biases = new_biases(layer, scale, shift)
  if not biases or (scale and not owe(layer, scale)) then
    return nil, "the new weights would overflow or underflow"
  end
  for i, node in ipairs(layer.biases) do
    set_operand(node, biases[i])
  end
  return needs_bias and op.BiasAdd { m.x, biases[#biases], data_format = format } or m.x
end

---@param node graft.Node
---@param depth integer
local function is_random(node, depth)
  for _, input in ipairs(depth > 0 and node:has_trait "elementwise" and node:inputs() or {}) do
    if is_random(input.node, depth - 1) then
      return true
    end
  end
  return node.op:find "RandomUniform" ~= nil
end

-- remove_dropout knows a dropout by its scale, so that stays beside the mask.
---@param node graft.Node
local function belongs_to_dropout(node)
  local consumer = node.sole_consumer
  for _, input in ipairs(consumer and consumer:inputs() or {}) do
    if input.node ~= node and is_random(input.node, DEEPEST_MASK) then
      return true
    end
  end
  return false
end

-- A rule for x <op> c, where `meaning` turns c into a scale and a shift.
---@param name string
---@param ops string[]
---@param meaning fun(c: graft.Tensor): graft.Tensor?, graft.Tensor?
local function arithmetic(name, ops, meaning)
  return rule(name) {
    match = any_of(ops) { "x", constant():as "c" },
    replace = function(m)
      local layer, reason = find_layer(m.x.node, 1)
      local c = layer and per_channel(m.c, layer)
      if not (layer and c) then
        return nil, reason or "the constant is not one number for each channel"
      elseif belongs_to_dropout(m.root) then
        return nil, "it is part of a dropout"
      end
      return absorb(m, layer, meaning(c))
    end,
    keeps_shapes = true,
  }
end

-- (x - mean) / sqrt(variance + epsilon) * gamma + beta
---@param m graft.Match
---@param epsilon number
---@param has_gamma boolean
local function fold_norm(m, epsilon, has_gamma)
  local layer, reason = find_layer(m.x.node, 1)
  if not layer then
    return nil, reason
  elseif channel_axis(m.root, layer.rank) ~= layer.axis then
    return nil, "it normalizes another axis than that of the layer's channels"
  end
  local vectors = {}
  for _, name in ipairs { "gamma", "beta", "mean", "variance" } do
    if m[name].constant.size ~= layer.channels then
      return nil, ("its %s is not one number for each channel"):format(name)
    end
    vectors[name] = m[name].constant:cast("double"):reshape { -1 }
  end
  local scale = (has_gamma and vectors.gamma or 1) / (vectors.variance + epsilon):sqrt()
  return absorb(m, layer, scale, vectors.beta - vectors.mean * scale)
end

---@param norm graft.Node
local function gives_only_its_result(norm)
  for port = 1, norm.output_count - 1 do
    if #norm:output(port):consumers() > 0 then
      return false, "its statistics are used too"
    end
  end
  return true
end

local gamma, beta = constant():as "gamma", constant():as "beta"
local mean, variance = constant():as "mean", constant():as "variance"

local rules = {
  rule "fused_norm" {
    match = graft.any_version "FusedBatchNorm" { "x", gamma, beta, mean, variance },
    where = function(m)
      if m.root.attr.is_training then
        return false, "in training mode it uses the statistics of each batch"
      end
      return gives_only_its_result(m.root)
    end,
    replace = function(m)
      return fold_norm(m, m.root.attr.epsilon, true)
    end,
    keeps_shapes = true,
  },

  rule "global_norm" {
    match = op.BatchNormWithGlobalNormalization { "x", mean, variance, beta, gamma },
    replace = function(m)
      return fold_norm(m, m.root.attr.variance_epsilon, m.root.attr.scale_after_normalization)
    end,
    keeps_shapes = true,
  },

  -- An unfused batch norm is some of these four in a row.
  arithmetic("multiply", { "Mul" }, function(c)
    return c, nil
  end),
  arithmetic("divide", { "RealDiv", "Div" }, function(c)
    return 1 / c, nil
  end),
  arithmetic("add", { "Add", "AddV2" }, function(c)
    return nil, c
  end),
  arithmetic("subtract", { "Sub" }, function(c)
    return nil, -c
  end),

  -- In mixed precision, the shift is then all that is left between two casts.
  rule "shift_between_casts" {
    match = op.Cast { op.BiasAdd({ op.Cast { "x" }, constant():as "c" }):as "add" },
    exclusive = true,
    replace = function(m)
      local layer, reason = find_layer(m.x.node, 1)
      if not layer or layer.dtype ~= m.root.dtype or not RANGES[m.add.dtype] then
        return nil, reason or "the casts do not cancel"
      end
      local axis = channel_axis(m.add, layer.rank)
      if axis ~= layer.axis or m.c.constant.size ~= layer.channels then
        return nil, "the constant is not one number for each channel"
      end
      return absorb(m, layer, nil, m.c.constant:cast "double")
    end,
    keeps_shapes = true,
  },
}

---@param node graft.Node
local function scales(node)
  local is_fused = node.op:find "^FusedBatchNorm" ~= nil and not node.attr.is_training
  local is_norm = is_fused or node.op == "BatchNormWithGlobalNormalization"
  return is_norm or node.op == "Mul" or node.op == "RealDiv" or node.op == "Div"
end

---@param node graft.Node
local function may_follow_layer(node)
  return PASSING[node.op] or scales(node) or node.op:find "^AddV?2?$" or node.op == "Sub"
end

-- The layer's nodes up to its last scaling, if constants decide all their other operands.
---@param linear graft.Node
---@param sinker graft.Sinker
---@return { node: graft.Node, position: integer }[] operands
local function foldable_operands(linear, sinker)
  local operands, is_scaled = { { node = linear, position = 2 } }, false
  local node = linear:input(2) and sinker:is_known(linear:input(2)) and linear
  for _ = 1, LONGEST_LAYER do
    local after = node and node.sole_consumer
    if not (after and may_follow_layer(after)) then
      break
    end
    for position, input in ipairs(after:inputs()) do
      if input.node ~= node and not sinker:is_known(input) then
        return is_scaled and operands or {}
      end
      operands[#operands + 1] = { node = after, position = position }
    end
    node, is_scaled = after, is_scaled or scales(after)
  end
  return is_scaled and operands or {}
end

-- A layer in a branch, a loop or a function gets its constants from outside.
local sink = graft.pass "sink_into_layers" {
  keeps_shapes = true,
  run = function(graph)
    local has_layers = graph:has_trait("convolution", "product")
    if has_layers and graph:has_trait("switch", "enter", "branch", "loop", "call") then
      sink_constants(graph, function(sinker)
        for _, linear in ipairs(steps.nodes_with(graph, "convolution", "product")) do
          for _, operand in ipairs(LINEAR[linear.op] and foldable_operands(linear, sinker) or {}) do
            sinker:sink(operand.node, operand.position)
          end
        end
      end)
    end
  end,
}

local fold = graft.pass "fold_into_layers" {
  keeps_shapes = true,
  run = function(graph)
    debts = {}
    graph:run(rules)
    for _, debt in ipairs(debts) do
      if debt.layer.linear.live then
        scale_weights(debt.layer, debt.scale)
      end
    end
    hints.note_hidden_weights(graph)
  end,
}

return {
  doc = "Folds fused and unfused batch norms into the constant weights and bias of the convolution "
    .. "or matrix product before them. It runs fold_constants first. Results change by rounding.",
  sink,
  graft.passes.fold_constants,
  fold,
}
