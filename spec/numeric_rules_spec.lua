local graft = require "graft"
local testing = require "graft.testing"
local passes = graft.passes

local LAYERS = [[
  x = input("float", { -1, 4, 4, 1 })
  local function floats(...) return tensor({ ... }, "float") end
  local function conv(a, b)
    local weights = tensor({ a, b }, "float", { 1, 1, 1, 2 })
    return Conv2D { x, weights, strides = { 1, 1, 1, 1 }, padding = "SAME" }
  end
  -- It scales by { 2, 3 } and then shifts by { 8, 14 }.
  local function norm(value, is_training)
    return FusedBatchNormV3 {
      value, floats(4, 9), floats(10, 20), floats(1, 2), floats(3, 8),
      epsilon = 1, is_training = is_training or false,
    }
  end
]]

local function layers(text)
  return LAYERS .. text
end

describe("fold_batch_norms", function()
  local fold = passes.fold_batch_norms

  for _, case in ipairs {
    { "norm(conv(1, 2))", "BiasAdd { conv(2, 6), floats(8, 14) }" },
    { "norm(BiasAdd { conv(1, 2), floats(1, 1) })", "BiasAdd { conv(2, 6), floats(10, 17) }" },
    { "norm(AddV2 { 1, conv(1, 2) })", "BiasAdd { conv(2, 6), floats(10, 17) }" },
    { "norm(BiasAddV1 { conv(1, 2), floats(1, 1) })", "BiasAddV1 { conv(2, 6), floats(10, 17) }" },
    { "Mul { StopGradient { conv(1, 2) }, 2 }", "StopGradient { conv(2, 4) }" },
    { "Mul { Sqrt { floats(4, 9) }, conv(1, 2) }", "conv(2, 6)" },
    { "RealDiv { Sub { conv(2, 4), floats(2, 8) }, 2 }", "BiasAdd { conv(1, 2), floats(-1, -4) }" },
    {
      [[BatchNormWithGlobalNormalization { conv(2, 6), floats(2, 3), floats(3, 8), floats(5, 5),
        floats(7, 7), variance_epsilon = 1, scale_after_normalization = false }]],
      "BiasAdd { conv(1, 2), floats(4, 4) }",
    },
  } do
    it("folds " .. case[1], function()
      local text = layers "return Relu { %s }"
      assert.rewrites(fold, text:format(case[1]), text:format(case[2]))
    end)
  end

  it("scales the rows of transposed weights, in a function too", function()
    local text = [[f = func({ "float" }, function(v)
      local function layer(w) return MatMul { v, tensor(w, "float"), transpose_b = true } end
      return %s
    end)]]
    assert.rewrites(
      fold,
      text:format "Mul { layer { { 1, 2 }, { 3, 4 } }, tensor { 1.0, 10.0 } }",
      text:format "layer { { 1, 2 }, { 30, 40 } }"
    )
  end)

  for step, text in pairs {
    freeze_variables = [[w = ReadVariableOp { input "resource", dtype = "float" }
      y = MatMul { input(), w }]],
    inline_functions = [[f = func({ "float", "float" }, function(v, w) return MatMul { v, w } end)
      y = PartitionedCall { input(), tensor { { 1.0 } }, f = f, Tout = { "float" } }]],
  } do
    it("says when " .. step .. " must come first", function()
      local _, notes = testing.run(fold, text)
      assert.matches(step, notes[1].text)
    end)
  end

  it("copes with a norm that nothing uses", function()
    local graph = testing.run(fold, layers "m = Mul { conv(1, 2), 2 }; return x")
    assert.is_nil(graph:nodes "Mul"())
  end)

  it("copies weights that are needed as they are", function()
    local graph = testing.run(fold, layers "c = conv(1, 2); w = c:input(2); return w, norm(c)")
    assert.same({ 1, 2 }, graph:node("w").constant:values())
    assert.same({ 2, 6 }, graph:node("c"):input(2).constant:values())
  end)

  for what, text in pairs {
    ["training mode"] = "return norm(conv(1, 2), true)",
    ["a layer that is an output"] = "c = conv(1, 2); return c, norm(c)",
    ["a layer with another consumer"] = "c = conv(1, 2); return Sub { c, norm(c) }",
    ["a norm whose statistics are used"] = "n = norm(conv(1, 2)); return Sub { n, n:output(1) }",
    ["a norm after an activation"] = "return norm(Relu { conv(1, 2) })",
    ["a scale for each image"] = "return Mul { conv(1, 2), tensor(2, 'float', { 2, 1, 1, 1 }) }",
    ["a scale that overflows"] = "return Mul { conv(1, 1e30), 1e30 }",
    ["weights that are fed"] = "return Mul { MatMul { input(), input() }, 2 }",
  } do
    it("leaves " .. what, function()
      assert.leaves_alone(fold, layers(text))
    end)
  end
end)

describe("fuse_ops", function()
  local PRODUCT = "x = input(); w = input('float', { 3, 10 }); b = input(); "

  it("joins a product, its bias and its activation", function()
    assert.rewrites(
      passes.fuse_ops,
      PRODUCT .. "return LeakyRelu { BiasAdd { MatMul { x, w }, b }, alpha = 0.5 }",
      PRODUCT .. [[return _FusedMatMul { x, w, b, num_args = 1, leakyrelu_alpha = 0.5,
        fused_ops = { "BiasAdd", "LeakyRelu" } }]]
    )
  end)

  it("joins a convolution and its bias under the name of the result", function()
    local graph = testing.run(passes.fuse_ops, layers "y = BiasAdd { conv(1, 2), floats(1, 1) }")
    assert.same({ "_FusedConv2D", "SAME" }, { graph:node("y").op, graph:node("y").attr.padding })
  end)

  it("takes an Add for a bias only when it adds one number to each channel", function()
    for shape, op in pairs {
      ["2"] = "_FusedConv2D",
      ["1, 1, 1, 2"] = "_FusedConv2D",
      ["1"] = "AddV2",
      ["4, 2"] = "AddV2",
      ["1, 1, 1, 1, 2"] = "AddV2",
    } do
      local text = layers "y = AddV2 { tensor(1, 'float', { %s }), conv(1, 2) }"
      local y = testing.run(passes.fuse_ops, text:format(shape)):node "y"
      assert.equal(op, y.op)
      assert.same(op ~= "AddV2" and { 2 } or nil, y:input(3) and y:input(3).shape)
    end
  end)

  it("fuses only on one CPU", function()
    local text = PRODUCT .. "y = BiasAdd({ MatMul({ x, w }):on %q, b }):on %q"
    for devices, op in pairs {
      [{ "/cpu:0", "/cpu:0" }] = "_FusedMatMul",
      [{ "/job:a/device:CPU:1", "/job:a/device:CPU:1" }] = "_FusedMatMul",
      [{ "/job:a", "/job:a" }] = "_FusedMatMul",
      [{ "/job:a", "/job:b" }] = "BiasAdd",
      [{ "/gpu:0", "/gpu:0" }] = "BiasAdd",
      [{ "/job:cpu/device:GPU:0", "/job:cpu/device:GPU:0" }] = "BiasAdd",
      [{ "/device:XLA_CPU:0", "/device:XLA_CPU:0" }] = "BiasAdd",
    } do
      local graph = testing.run(passes.fuse_ops, text:format(table.unpack(devices)))
      assert.equal(op, graph:node("y").op, devices[1])
    end
  end)

  it("leaves a product that is needed without its bias", function()
    local text = PRODUCT .. "p = MatMul { x, w }; return p, BiasAdd { p, b }"
    assert.leaves_alone(passes.fuse_ops, text)
  end)
end)

describe("remove_dropout", function()
  local function graph(expression)
    return ([[x = input(); rate = input()
      local noise = RandomUniform { Shape { x }, dtype = "float" }
      return Relu { %s }]]):format(expression)
  end

  for _, form in ipairs {
    "Mul { RealDiv { x, rate }, Floor { Add { rate, noise } } }",
    "Mul { RealDiv { x, Sub { 1, rate } }, Cast { GreaterEqual { noise, rate }, DstT = 'float' } }",
    "SelectV2 { GreaterEqual { noise, 0.2 }, Mul { x, 1.25 }, 0 }",
    "RealDiv { Mul { x, Floor { Add { rate, noise } } }, rate }",
    "Mul { Mul { Cast { GreaterEqual { noise, 0.2 }, DstT = 'float' }, 1.25 }, x }",
  } do
    it("removes " .. form, function()
      assert.rewrites(passes.remove_dropout, graph(form), graph "x")
    end)
  end

  it("leaves a mask whose scale does not make up for it", function()
    local text = graph "SelectV2 { GreaterEqual { noise, 0.2 }, Mul { x, 1.2 }, 0 }"
    assert.leaves_alone(passes.remove_dropout, text)
  end)

  it("leaves other random ops, even unused ones", function()
    assert.leaves_alone(passes.remove_dropout, "r = RandomUniform { { 2 }, dtype = 'float' }")
  end)
end)

describe("remove_training_nodes", function()
  local step = passes.remove_training_nodes

  it("removes checks, gradient markers and Identity nodes", function()
    assert.rewrites(
      step,
      "return Relu { Identity { StopGradient { CheckNumerics { input(), message = '' } } } }",
      "return Relu { input() }"
    )
  end)

  it("keeps an output's name", function()
    local graph = testing.run(step, "y = CheckNumerics { input(), message = '' }; return y")
    assert.equal("Identity", graph:node("y").op)
  end)

  it("removes only an IdentityN with a custom gradient", function()
    local text = "x = input(); n = IdentityN { x, Neg { x } }; %s return Sub { n:output(1), n }"
    assert.leaves_alone(step, text:format "")
    assert.rewrites(
      step,
      text:format "n.attr._gradient_op_type = 'CustomGradient-1'",
      "x = input(); return Sub { Neg { x }, x }"
    )
  end)
end)

describe("the lossy steps", function()
  local LOSSY = { passes.quantize_weights, passes.round_weights }
  local W = "x = input(); w = tensor { { -127, 2 }, { 0, 254 }, { 9.6, 30 }, { 50.0, -61.2 } }; "
  local ANY_SIZE = { minimum_size = 0 }

  it("quantize each output channel by its own step, and report the error", function()
    local text = W .. "return MatMul { x, w }"
    local graph, notes = testing.run(passes.quantize_weights, text, ANY_SIZE)
    assert.same_graph(
      [[local levels = tensor({ { -127, 1 }, { 0, 127 }, { 10, 15 }, { 50, -31 } }, "qint8")
        return MatMul { input(), Dequantize {
          levels, tensor { -127.0, -254 }, tensor { 127.0, 254 },
          mode = "SCALED", narrow_range = true, axis = 1 } }]],
      graph
    )
    assert.matches("largest error is 0.8, in w", notes[1].text)
  end)

  for use, axis in pairs {
    ["MatMul { w, x }"] = 0,
    ["MatMul { x, w, transpose_b = true }"] = 0,
    ["MatMul { x, Identity { Transpose { w, { 1, 0 } } } }"] = 0,
    ["Einsum { x, w, equation = 'abc,dc->abd' }"] = 0,
    ["MatMul { x, Split { 1, w, num_split = 2 } }, Shape { w }"] = 1,
    ["GatherV2 { w, input 'int32', 0 }"] = 1,
    ["PartitionedCall { x, w, f = product, Tout = { 'float' } }"] = 1,
  } do
    it("find the channels of " .. use, function()
      local text = "x = input(); w = tensor({ 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7 }, "
        .. "'float', { 4, 4 }); "
        .. "product = func({ 'float', 'float' }, function(a, b) return MatMul { a, b } end) return "
      local graph = testing.run(passes.quantize_weights, text .. use, ANY_SIZE)
      assert.equal(axis, graph:node("w").attr.axis)
    end)
  end

  it("round to num_steps values", function()
    local text = "w = tensor { { -51.0, 0, 40, 99.6, 204 } }; return MatMul { input(), w }"
    local graph = testing.run(passes.round_weights, text, { minimum_size = 5, num_steps = 6 })
    assert.same({ -51, 0, 51, 102, 204 }, graph:node("w").constant:values())
    assert.error_matches(function()
      testing.run(passes.round_weights, text, { num_steps = 1 })
    end, "at least 2")
  end)

  for what, text in pairs {
    ["a divisor"] = W .. "return RealDiv { x, w }",
    ["weights that are also added"] = W .. "return AddV2 { MatMul { x, w }, w }",
    ["weights that are fetched"] = W .. "return MatMul { x, w }, w",
    ["a table with a mask in it"] = [[w = tensor { { -1e9, -1e9 }, { 1, 2 }, { 3, 4 }, { 5, 6 } }
      return GatherV2 { w, input "int32", 0 }]],
  } do
    it("leave " .. what, function()
      for _, step in ipairs(LOSSY) do
        assert.leaves_alone(step, text, ANY_SIZE)
      end
    end)
  end

  it("leave small weights, and those that are not chosen", function()
    for _, step in ipairs(LOSSY) do
      assert.leaves_alone(step, W .. "return MatMul { x, w }")
      assert.leaves_alone(step, W .. "return MatMul { x, w }", { minimum_size = 0, nodes = "x" })
    end
  end)

  it("say when the model must be frozen first", function()
    for _, step in ipairs(LOSSY) do
      local _, notes = testing.run(step, "return VariableV2 { dtype = 'float', shape = {} }")
      assert.matches("freeze_variables first", notes[1].text)
    end
  end)
end)
