local graft = require "graft"
local testing = require "graft.testing"

local INPUTS = [[
  x = input("float", { -1, 3 }); y = input("float", { -1, 3 })
  n = input "int32"; p = input "bool"; z = input "complex64"
  local function floats(value, ...) return tensor(value, "float", { ... }) end
]]

local function graph(expression)
  return ("%s return Identity { %s }"):format(INPUTS, expression)
end

describe("simplify", function()
  for _, case in ipairs {
    { "Neg { Neg { x } }", "x" },
    { "LogicalNot { LogicalNot { p } }", "p" },
    { "Invert { Invert { n } }", "n" },
    { "Conj { Conj { z } }", "z" },
    { "Mul { 1, x }", "x" },
    { "RealDiv { x, floats(1, 1, 3) }", "x" },
    { "Pow { x, 1 }", "x" },
    { "FloorDiv { n, 1 }", "n" },
    { "Mul { x, -1 }", "Neg { x }" },
    { "AddV2 { x, -0.0 }", "x" },
    { "Sub { x, floats(0, 3) }", "x" },
    { "Add { 0, n }", "n" },
    { "LogicalOr { false, LogicalAnd { p, true } }", "p" },
    { "AddV2 { Neg { y }, x }", "Sub { x, y }" },
    { "Sub { x, Neg { y } }", "Add { x, y }" },
    { "RealDiv { Neg { x }, Neg { y } }", "RealDiv { x, y }" },
    { "Mul { x, x }", "Square { x }" },
    { "Square { Sub { x, y } }", "SquaredDifference { x, y }" },
    { "Square { Abs { Neg { x } } }", "Square { x }" },
    { "Relu { Relu6 { Relu6 { x } } }", "Relu6 { x }" },
    { "Floor { Ceil { x } }", "Ceil { x }" },
    { "LogicalNot { Equal { x, y } }", "NotEqual { x, y }" },
    { "LogicalNot { NotEqual { x, y } }", "Equal { x, y }" },
    { "Cast { x, DstT = 'float' }", "x" },
    { "Cast { Cast { n, DstT = 'double' }, DstT = 'int32' }", "n" },
    { "AddN { Tile { Pad { x, tensor(0, 'int32', { 2, 2 }) }, tensor { 1, 1 } } }", "x" },
    { "Split { 0, x, num_split = 1 }", "x" },
    { "Reshape { n, Shape { n } }", "n" },
    { "Reshape { x, tensor { -1, 3 } }", "x" },
    { "Reshape { Reshape { x, tensor { -1 } }, n }", "Reshape { x, n }" },
    { "Squeeze { ExpandDims { x, -1 }, squeeze_dims = { 2 } }", "x" },
    { "Transpose { Transpose { x, tensor { 1, 0 } }, tensor { 1, 0 } }", "x" },
    {
      "Transpose { Transpose { n, tensor { 1, 0, 2 } }, tensor { 0, 2, 1 } }",
      "Transpose { n, tensor { 1, 2, 0 } }",
    },
  } do
    it(("turns %s into %s"):format(case[1], case[2]), function()
      assert.rewrites(graft.passes.simplify, graph(case[1]), graph(case[2]))
    end)
  end

  for _, case in ipairs {
    { "AddV2 { x, 0 }", "-0" },
    { "Sub { x, -0.0 }", "-0" },
    { "Sub { 0, x }", "0" },
    { "Mul { x, 0 }", "NaN" },
    { "Sub { x, x }", "infinity" },
    { "RealDiv { 1, x }", "2" },
    { "FloorDiv { x, 1 }", "0.5" },
    { "LogicalNot { Less { x, y } }", "NaN" },
    { "Relu6 { Relu { x } }", "7" },
    { "Square { Abs { Cast { x, DstT = 'int8' } } }", "devices without the kernel" },
    { "Mul { x, floats(1, 2, 3) }", "one row" },
    { "Mul { x, floats(1, 1, 1, 1) }", "any matrix" },
    { "Mul { n, tensor { 1 } }", "a scalar" },
    { "Reshape { x, tensor { 2, 3 } }", "three rows" },
    { "Squeeze { ExpandDims { x, 1 } }", "one row" },
    { "Squeeze { ExpandDims { x, 2 }, squeeze_dims = { 0 } }", "one row" },
    { "Cast { Cast { n, DstT = 'float' }, DstT = 'int32' }", "2^24 + 1" },
    { "Cast { Cast { x, DstT = 'half' }, DstT = 'float' }", "0.1" },
  } do
    it(("keeps %s, which matters for %s"):format(case[1], case[2]), function()
      assert.leaves_alone(graft.passes.simplify, graph(case[1]))
    end)
  end

  it("works in functions", function()
    local text = "f = func({ 'float' }, function(v) return Tanh { %s } end)"
    assert.rewrites(graft.passes.simplify, text:format "Mul { v, 1 }", text:format "v")
  end)
end)

describe("the size of a TensorArray", function()
  it("is a constant unless the array may grow", function()
    local text = [[array = TensorArrayV3 { 4, dtype = "float", dynamic_size = %s }
      y = TensorArraySizeV3 { array, array:output(1) } return y]]
    local size = testing.run(graft.passes.simplify, text:format(false)):node "y"
    assert.equal(4, size.constant:item())
    assert.leaves_alone(graft.passes.simplify, text:format(true))
  end)
end)
