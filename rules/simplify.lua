-- Algebra that holds for every input. See docs/folding.md.
--
-- The laws that every rule obeys:
--   * The result is the same for NaN, infinities and both zeros. So x * 0, x - x and, for real
--     numbers, x + 0 all stay.
--   * The result has the same shape, however the operands broadcast.
--   * Nothing is dropped but constants and the ops that the pattern names.
--
-- Where something may overwrite x, the engine puts a Snapshot in the place of the copy x * 1.
local graft = require "graft"
local op, any_of, like = graft.op, graft.any_of, graft.like
local constant, filled = graft.constant, graft.filled

-- Complex numbers are left out: (inf + 0i) * 1 has a NaN in it.
local FLOATS = { "half", "bfloat16", "float", "double" }
local INTEGERS = { "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64" }
local REALS = { "half", "bfloat16", "float", "double", table.unpack(INTEGERS) }
-- The types for which every device has the ops that these rules build.
local COMMON = { "half", "float", "double", "int32", "int64" }

local add = any_of { "Add", "AddV2" }
local rounding = any_of { "Floor", "Ceil", "Round", "Rint" }

---@param name string
local function rule(name)
  return function(options)
    options.keeps_shapes = true
    return graft.rule(name)(options)
  end
end

-- Whether x <op> c has the shape of x.
---@param m { x: graft.Value, c: graft.Node }
local function c_fits_x(m)
  local c = m.c.constant.shape
  local x = #c > 0 and m.x.shape or {}
  for i, size in ipairs(c) do
    if #c > #x or (size ~= 1 and size ~= x[#x - #c + i]) then
      return false, "the constant may broadcast its operand to a larger shape"
    end
  end
  return true
end

-- The same, for a constant that is this zero and not the other.
---@param zero number
local function c_is(zero)
  return function(m)
    local c = m.c.constant
    if c ~= graft.tensor(zero, c.dtype, c.shape) then
      return false, "this zero would turn -0 into +0"
    end
    return c_fits_x(m)
  end
end

-- The number of elements fixes one unknown size, but not two.
---@param m { x: graft.Value, c: graft.Node }
local function has_shape_c(m)
  local x, c = m.x.shape, assert(m.c.constant)
  if not x or #x ~= c.size then
    return false, "the ranks may differ"
  end
  for i, size in ipairs(c:values()) do
    if size == 0 or (size ~= -1 and size ~= x[i]) then
      return false, "the shapes may differ"
    end
  end
  return true
end

---@param m { squeeze: graft.Node, axis: graft.Node }
local function on_the_same_axis(m)
  local dropped, added = m.squeeze.attr.squeeze_dims, m.axis.constant:values()
  local shape = m.squeeze:input(1).shape
  if #dropped ~= 1 or #added ~= 1 then
    return false, "it does not name one axis"
  end
  local is_same = dropped[1] == added[1] or (shape and math.abs(dropped[1] - added[1]) == #shape)
  return is_same, "the axes differ"
end

---@param order graft.Node
local function is_in_order(order)
  for i, axis in ipairs(order.constant:values()) do
    if axis ~= i - 1 then
      return false, "it moves axes"
    end
  end
  return true
end

-- The one transposition that does the work of two.
---@param m { x: graft.Value, first: graft.Node, second: graft.Node }
local function composed(m)
  local first, order = m.first.constant:values(), m.second.constant:values()
  for i, axis in ipairs(order) do
    if #first ~= #order or not first[axis + 1] then
      return nil, "an axis is out of range"
    end
    order[i] = first[axis + 1]
  end
  return op.Transpose { m.x, graft.tensor(order, "int32") }
end

-- The wider types that hold every value of a type.
local HELD_BY = {
  bool = { int32 = true, int64 = true, half = true, float = true, double = true },
  uint8 = { int16 = true, int32 = true, int64 = true, half = true, float = true, double = true },
  int8 = { int16 = true, int32 = true, int64 = true, half = true, float = true, double = true },
  int16 = { int32 = true, int64 = true, float = true, double = true },
  int32 = { int64 = true, double = true },
  half = { float = true, double = true },
  bfloat16 = { float = true, double = true },
  float = { double = true },
}

---@param name string
local function undoes_itself(name)
  return op[name] { op[name] { "x" } }
end

---@param one graft.Pattern
local function leaves_x(one)
  return any_of {
    any_of({ "Mul", "Div", "RealDiv", "Pow" })({ "x", one }):dtype(REALS),
    any_of({ "FloorDiv", "TruncateDiv" })({ "x", one }):dtype(INTEGERS),
  }
end

local zero = filled(0):as "c"

return {
  doc = "Applies algebra that holds for every input, NaN, infinities and signed zeros included, "
    .. "and never changes a broadcast shape.",

  -- -(-x) = x, and likewise for not, ~ and the complex conjugate
  rule "involution" {
    match = any_of {
      undoes_itself "Neg",
      undoes_itself "LogicalNot",
      undoes_itself "Invert",
      undoes_itself "Conj",
    },
    replace = "x",
  },

  -- x * 1 = x / 1 = x ^ 1 = x
  rule "times_one" { match = leaves_x(graft.scalar(1)), replace = "x" },
  rule "times_ones" { match = leaves_x(filled(1):as "c"), where = c_fits_x, replace = "x" },

  -- x * -1 = -x
  rule "times_minus_one" {
    match = op.Mul({ "x", filled(-1):as "c" }):dtype(COMMON),
    where = c_fits_x,
    replace = op.Neg { "x" },
  },

  -- x + -0 = x - 0 = x. Integers have only the one zero.
  rule "plus_zero" { match = add({ "x", zero }):dtype(REALS), where = c_is(-0.0), replace = "x" },
  rule "minus_zero" { match = op.Sub({ "x", zero }):dtype(REALS), where = c_is(0), replace = "x" },

  -- x and true = x or false = x
  rule "neutral_logic" {
    match = any_of {
      op.LogicalAnd { "x", filled(true):as "c" },
      op.LogicalOr { "x", filled(false):as "c" },
    },
    where = c_fits_x,
    replace = "x",
  },

  -- x + -y = x - y
  rule "plus_negative" {
    match = add({ "x", op.Neg { "y" } }):dtype(COMMON),
    replace = op.Sub { "x", "y" },
  },

  -- x - -y = x + y
  rule "minus_negative" {
    match = op.Sub({ "x", op.Neg { "y" } }):dtype(COMMON),
    replace = op.Add { "x", "y" },
  },

  -- -x * -y = x * y, and -x / -y = x / y
  rule "two_negatives" {
    match = any_of({ "Mul", "RealDiv" })({ op.Neg { "x" }, op.Neg { "y" } }):dtype(FLOATS),
    replace = like "root" { "x", "y" },
  },

  -- x * x = Square(x)
  rule "square" { match = op.Mul({ "x", "x" }):dtype(COMMON), replace = op.Square { "x" } },

  -- Square(x - y) = SquaredDifference(x, y)
  rule "squared_difference" {
    match = op.Square({ op.Sub { "x", "y" } }):dtype { "float", "double" },
    exclusive = true,
    replace = op.SquaredDifference { "x", "y" },
  },

  -- |-x| = ||x|| = |x|, and Square ignores the sign too
  rule "even_function" {
    match = any_of({ "Abs", "Square" })({ any_of { "Neg", "Abs" } { "x" } }):dtype(COMMON),
    replace = like "root" { "x" },
  },

  -- f(g(x)) = g(x), where f leaves alone all that g gives
  rule "idempotent" {
    match = any_of {
      op.Relu { any_of({ "Relu", "Relu6" }):as "inner" },
      op.Relu6 { op.Relu6({}):as "inner" },
      rounding { rounding:as "inner" },
    },
    replace = "inner",
  },

  -- not (x == y) = x ~= y. With NaN, the same is not true of < and >=.
  rule "not_equal" {
    match = op.LogicalNot { op.Equal { "x", "y", incompatible_shape_error = true } },
    exclusive = true,
    replace = op.NotEqual { "x", "y" },
  },
  rule "equal" {
    match = op.LogicalNot { op.NotEqual { "x", "y", incompatible_shape_error = true } },
    exclusive = true,
    replace = op.Equal { "x", "y" },
  },

  -- A cast to the same type, or to a wider type and back
  rule "same_type" {
    match = op.Cast { "x" },
    where = function(m)
      return m.root.attr.SrcT == m.root.attr.DstT, "it changes the type"
    end,
    replace = "x",
  },
  rule "there_and_back" {
    match = op.Cast { op.Cast { "x" }, Truncate = false },
    where = function(m)
      local narrow, wide = m.root.attr.DstT, m.root.attr.SrcT
      return m.x.dtype == narrow and (HELD_BY[narrow] or {})[wide], "the casts may change a value"
    end,
    replace = "x",
  },

  -- A sum or a concatenation of one tensor, and a change of layout that changes nothing
  rule "nothing_to_do" {
    match = any_of {
      op.AddN { "x" },
      op.Split { constant(), "x", num_split = 1 },
      op.Tile { "x", filled(1) },
      op.Pad { "x", filled(0) },
      any_of { "Reshape", "BroadcastTo" } { "x", op.Shape { "x" } },
    },
    replace = "x",
  },
  rule "same_shape" {
    match = any_of { "Reshape", "BroadcastTo" } { "x", constant():as "c" },
    where = has_shape_c,
    replace = "x",
  },
  rule "same_order" {
    match = op.Transpose { "x", constant():as "order" },
    where = function(m)
      return is_in_order(m.order)
    end,
    replace = "x",
  },

  -- Only the last of several changes of shape counts.
  rule "two_reshapes" {
    match = op.Reshape {
      any_of { any_of { "Reshape", "ExpandDims" } { "x", constant() }, op.Squeeze { "x" } },
      "shape",
    },
    replace = like "root" { "x", "shape" },
  },
  rule "squeeze_and_expand" {
    match = any_of {
      op.Squeeze({ op.ExpandDims { "x", constant():as "axis" } }):as "squeeze",
      op.ExpandDims { op.Squeeze({ "x" }):as "squeeze", constant():as "axis" },
    },
    where = on_the_same_axis,
    replace = "x",
  },
  rule "two_transposes" {
    match = op.Transpose { op.Transpose { "x", constant():as "first" }, constant():as "second" },
    replace = composed,
  },

  -- A TensorArray that cannot grow has the size that it was made with.
  rule "fixed_array_size" {
    match = op.TensorArraySizeV3 { "array", "flow" },
    replace = function(m, body)
      local array = m.array.node
      if array.op ~= "TensorArrayV3" or array.attr.dynamic_size or not array:input(1).constant then
        return nil, "the array may grow, or its size is not a constant"
      end
      local size = body:add(array:input(1).constant)
      size:wait_for(m.flow)
      return size
    end,
  },
}
