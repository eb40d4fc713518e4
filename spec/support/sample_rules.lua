-- Right and wrong rules, each with a graph on which it fires. They are model-labelled.
--
-- `here` is what `graft run` must find on that graph: "right", "upstream" or "wrong".
-- `anywhere`, where it is given, is the verdict of `graft verify`.
local IMAGE = "x = input('float', { -1, 56, 56, 4 }) w = weights(3, 3, 4, 2) "
local ROWS = "x = input('float', { -1, 5 }) z = input('float', { -1, 5 }) "
local HALVES = "x = input('half', { -1, 5 }) z = input('half', { -1, 5 }) "
local WHOLE = "x = input('int32', { -1, 5 }) z = input('int32', { -1, 5 }) "
local CUBE = "x = input('float', { 3, 3, 3 }) z = input('float', { 3, 3, 3 }) "
local SQUARE = "x = input('float', { 4, 4 }) z = input('float', { 4, 4 }) "

local function padded_convolution(before, after, size)
  return ("x = input('float', { 1, %d, %d, 3 }) "
    .. "y = Conv2D { Pad { x, tensor({ { 0, 0 }, { %d, %d }, "
    .. "{ %d, %d }, { 0, 0 } }, 'int32') }, weights(3, 3, 3, 2), strides = { 1, 2, 2, 1 }, "
    .. "padding = 'VALID' }"):format(size, size, before, after, before, after)
end

local PAD_INTO_CONVOLUTION = {
  "Conv2D { Pad { 'x', '_' }, 'w', padding = 'VALID' }",
  "like 'root' { 'x', 'w', padding = 'SAME' }",
}

local function case(match, replace, graph, here, anywhere)
  return { match = match, replace = replace, graph = graph, here = here, anywhere = anywhere }
end

return {
  -- Rounding, however large
  case("Log { AddV2 { 'x', 1 } }", "Log1p { 'x' }",
    HALVES .. "y = Log { AddV2 { x, 1 } }", "right", "holds"),
  case("Sub { Exp { 'x' }, 1 }", "Expm1 { 'x' }",
    HALVES .. "y = Sub { Exp { x }, 1 }", "right", "holds"),
  case("Sub { AddV2 { 'a', 'b' }, 'c' }", "AddV2 { 'a', Sub { 'b', 'c' } }",
    HALVES .. "y = Sub { AddV2 { x, 1000 }, AddV2 { z, 1000 } }", "right", "holds"),
  case("RealDiv { 'x', Sqrt { 'v' } }", "Mul { 'x', Rsqrt { 'v' } }",
    ROWS .. "y = RealDiv { x, Sqrt { z } }", "right", "holds"),
  case("Sigmoid { 'x' }", "Reciprocal { AddV2 { 1, Exp { Neg { 'x' } } } }",
    ROWS .. "y = Sigmoid { x }", "right", "holds"),
  case("Tanh { 'x' }", "Sub { Mul { Sigmoid { Mul { 'x', 2 } }, 2 }, 1 }",
    ROWS .. "y = Tanh { x }", "right", "holds"),
  case("ArgMax { Softmax { 'x' }, -1 }", "like 'root' { 'x', -1 }",
    HALVES .. "y = ArgMax { Softmax { x }, -1 }", "right"),

  -- Overflow and special values
  case("ArgMax { Tanh { 'x' }, 'axis' }", "like 'root' { 'x', 'axis' }",
    ROWS .. "y = ArgMax { Tanh { x }, 1 }", "right", "holds"),
  case("ArgMax { Relu6 { 'x' }, 'axis' }", "like 'root' { Relu { 'x' }, 'axis' }",
    ROWS .. "y = ArgMax { Relu6 { x }, 1 }", "wrong", "fails"),
  case("Log { Sigmoid { 'x' } }", "Neg { Softplus { Neg { 'x' } } }",
    ROWS .. "y = Log { Sigmoid { x } }", "right", "holds"),
  case("Softplus { 'x' }", "Log { AddV2 { Exp { 'x' }, 1 } }",
    ROWS .. "y = Softplus { x }", "right", "holds"),
  case("Exp { Log { 'x' } }", "'x'", ROWS .. "y = Exp { Log { x } }", "right", "holds"),
  case("Sub { 'x', 'x' }", "ZerosLike { 'x' }", ROWS .. "y = Sub { x, x }", "right", "holds"),
  case("Log { Mul { 'a', 'b' } }", "AddV2 { Log { 'a' }, Log { 'b' } }",
    ROWS .. "y = Log { Mul { x, z } }", "wrong", "fails"),
  case("DivNoNan { 'a', 'b' }", "RealDiv { 'a', 'b' }",
    ROWS .. "y = DivNoNan { x, z }", "wrong", "fails"),

  -- Signs, ties and scales
  case("Maximum { 'x', 0 }", "Relu { 'x' }", ROWS .. "y = Maximum { x, 0 }", "right", "holds"),
  case("Elu { 'x' }", "Relu { 'x' }", ROWS .. "y = Elu { x }", "wrong", "fails"),
  case("Minimum { 'x', 200 }", "'x'", ROWS .. "y = Minimum { x, 200 }", "wrong", "fails"),
  case("GreaterEqual { 'a', 'b' }", "Greater { 'a', 'b' }",
    ROWS .. "y = GreaterEqual { x, z }", "wrong", "fails"),
  case("GreaterEqual { 'x', 0.3 }", "Greater { 'x', 0.3 }",
    ROWS .. "y = GreaterEqual { x, 0.3 }", "wrong", "fails"),
  case("Minimum { 'x', 50000 }", "'x'", ROWS .. "y = Minimum { x, 50000 }", "wrong", "fails"),
  case("Sqrt { AddV2 { Square { 'x' }, 1e-12 } }", "Abs { 'x' }",
    ROWS .. "y = Sqrt { AddV2 { Square { x }, 1e-12 } }", "right", "holds"),
  case("Round { 'x' }", "Floor { AddV2 { 'x', 0.5 } }",
    ROWS .. "y = Round { x }", "wrong", "fails"),
  case("Rsqrt { AddV2 { 'v', 0.001 } }", "Rsqrt { 'v' }",
    ROWS .. "y = Rsqrt { AddV2 { Square { x }, 0.001 } }", "wrong", "fails"),
  case("Cast { Cast { 'x' } }", "like 'root' { 'x' }",
    ROWS .. "y = Cast { Cast { x, DstT = 'int32' }, DstT = 'double' }", "wrong", "fails"),
  case("FloorDiv { 'a', 'b' }", "TruncateDiv { 'a', 'b' }",
    WHOLE .. "y = FloorDiv { x, z }", "wrong", "fails"),
  case("FloorMod { 'a', 'b' }", "Sub { 'a', Mul { FloorDiv { 'a', 'b' }, 'b' } }",
    WHOLE .. "y = FloorMod { x, z }", "right"),

  -- Shapes and attributes
  case("Select { 'c', 'a', 'b' }", "SelectV2 { 'c', 'a', 'b' }",
    SQUARE .. "y = Select { input('bool', { 4 }), x, z }", "wrong", "fails"),
  case("Reshape { Reshape { 'x', '_' }, 'shape' }", "Reshape { 'x', 'shape' }",
    CUBE .. "y = Reshape { Reshape { x, { 9, 3 } }, { -1 } }", "right", "holds"),
  case("Mul { 'x', OnesLike { '_' } }", "'x'",
    ROWS .. "y = Mul { x, OnesLike { z } }", "wrong", "fails"),
  case("Sum { Neg { 'x' }, 'axes' }", "Neg { Sum { 'x', 'axes' } }",
    ROWS .. "y = Sum { Neg { x }, 1, keep_dims = true }", "wrong", "fails"),
  case("Sum { Neg { 'x' }, 'axes' }", "Neg { like 'root' { 'x', 'axes' } }",
    ROWS .. "y = Sum { Neg { x }, 1, keep_dims = true }", "right", "holds"),
  case("MatMul { Neg { 'a' }, 'b' }", "Neg { MatMul { 'a', 'b' } }",
    SQUARE .. "y = MatMul { Neg { x }, z }", "right", "fails"),
  case("MatMul { 'a', Transpose { 'b', { 1, 0 } }, transpose_b = false }",
    "like 'root' { 'a', 'b', transpose_b = true }",
    SQUARE .. "y = MatMul { x, Transpose { z, { 1, 0 } } }", "right", "holds"),
  case("Transpose { 'x', 'order' }", "Reshape { 'x', GatherV2 { Shape { 'x' }, 'order', 0 } }",
    CUBE .. "y = Transpose { x, { 0, 2, 1 } }", "wrong", "fails"),
  case("ConcatV2 { Relu { 'a' }, Relu { 'b' }, 'axis' }", "Relu { ConcatV2 { 'a', 'b', 'axis' } }",
    CUBE .. "y = ConcatV2 { Relu { x }, Relu { z }, 1 }", "right", "holds"),
  case("Mean { 'x', 'axes' }", "Sum { 'x', 'axes' }",
    CUBE .. "y = Mean { x, 1 }", "wrong", "fails"),
  case("MaxPool { Relu { 'x' } }", "Relu { like 'root' { 'x' } }",
    IMAGE .. "y = MaxPool { Relu { x }, ksize = { 1, 3, 3, 1 }, strides = { 1, 2, 2, 1 }, "
    .. "padding = 'SAME' }", "right", "holds"),
  case("AvgPool { Relu { 'x' } }", "Relu { like 'root' { 'x' } }",
    IMAGE .. "y = AvgPool { Relu { x }, ksize = { 1, 2, 2, 1 }, strides = { 1, 2, 2, 1 }, "
    .. "padding = 'SAME' }", "wrong", "fails"),
  case("Conv2D { Neg { 'x' }, 'w' }", "Neg { like 'root' { 'x', 'w' } }",
    IMAGE .. "y = Conv2D { Neg { x }, w, strides = { 1, 1, 1, 1 }, padding = 'SAME' }",
    "right", "holds"),
  case("Conv2D { AddV2 { 'x', 1 }, 'w' }",
    "AddV2 { like 'root' { 'x', 'w' }, Sum { 'w', { 0, 1, 2 } } }",
    IMAGE .. "y = Conv2D { AddV2 { x, 1 }, w, strides = { 1, 1, 1, 1 }, padding = 'SAME' }",
    "wrong", "fails"),
  case(PAD_INTO_CONVOLUTION[1], PAD_INTO_CONVOLUTION[2], padded_convolution(1, 1, 224),
    "wrong", "fails"),
  case(PAD_INTO_CONVOLUTION[1], PAD_INTO_CONVOLUTION[2], padded_convolution(1, 1, 225), "right"),
  case(PAD_INTO_CONVOLUTION[1], PAD_INTO_CONVOLUTION[2], padded_convolution(0, 1, 224), "right"),
  case("GatherV2 { Neg { 'x' }, 'ids', 0 }", "Neg { GatherV2 { 'x', Minimum { 'ids', 7 }, 0 } }",
    "y = GatherV2 { Neg { weights(9, 2) }, input('int32', { 3 }), 0 }", "wrong"),

  -- What lies upstream
  case("Abs { 'x' }", "'x'", ROWS .. "y = Abs { Square { x } }", "upstream", "fails"),
  case("Relu6 { 'x' }", "Relu { 'x' }", ROWS .. "y = Relu6 { Mul { Tanh { x }, 5 } }", "upstream"),
  case("Abs { 'x' }", "'x'",
    "y = Abs { AddV2 { Square { input('float', { 9, 5 }) }, weights(9, 5):abs() } }",
    "upstream"),
  case("Relu6 { 'x' }", "Relu { 'x' }", ROWS .. "y = Relu6 { Mul { Tanh { x }, 7 } }", "wrong"),
  case("Mul { 'x', OnesLike { '_' } }", "'x'",
    ROWS .. "y = Mul { x, OnesLike { Tanh { x } } }", "upstream"),
  case("Reshape { 'x', 'shape' }", "'x'",
    ROWS .. "y = Reshape { Tanh { x }, Shape { x } }", "right", "fails"),
}
