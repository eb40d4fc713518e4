-- Standard steps keep what can be observed besides one call's numbers.
local graft = require "graft"
local testing = require "graft.testing"
local passes = graft.passes

local VARIABLE = 'x = input("float", { 2 }) v = VariableV2 { dtype = "float", shape = { 2 } } '

describe("remove_control_dependencies", function()
  local step = passes.remove_control_dependencies
  local function waiting(earlier, later)
    local text = 'path = input "string" a = %s b = %s b:add_control_input(a) return a, b'
    return VARIABLE .. text:format(earlier, later)
  end

  for what, pair in pairs {
    ["a write"] = { "AssignAdd { v, x }", "Neg { x }" },
    ["what follows a write"] = { "Neg { ScatterAdd { v, { 0, 1 }, x } }", "Neg { x }" },
    ["a read before a write"] = { "Sub { x, v }", "Assign { v, x }" },
    ["a read through an Identity"] = { "Neg { Identity { v } }", "Assign { v, x }" },
    ["a read before an in-place op"] = { "Neg { x }", "InplaceAdd { x, { 0, 1 }, Abs { x } }" },
    ["a file's read before its write"] = { "ReadFile { path }", "WriteFile { path, path }" },
    ["a TPU cluster's metadata"] = { "TPUReplicateMetadata { num_replicas = 1 }", "Neg { x }" },
  } do
    it("keeps a wait for " .. what, function()
      assert.leaves_alone(step, waiting(table.unpack(pair)))
    end)
  end

  it("drops a wait for a read when nothing writes later", function()
    local graph = testing.run(step, waiting("Sub { x, v }", "Neg { x }"))
    assert.same({}, graph:node("b"):control_inputs())
  end)

  it("keeps what is run only for its error, unless told not to", function()
    local text = "x = input() r = Reshape { x, { 3 } } y = Neg { x } y:add_control_input(r) "
      .. "return y"
    assert.leaves_alone(step, text)
    assert.rewrites(step, text, "return Neg { input() }", { keep_errors = false })
  end)
end)

describe("a copy", function()
  it("of a reference variable stays one", function()
    local graph = testing.run(passes.simplify, VARIABLE .. "y = Mul { v, 1 } return y")
    assert.equal("Snapshot", graph:node("y").op)
  end)

  it("is neither folded nor merged when an in-place op overwrites it", function()
    local text = [[x = input("float", { 2 })
      local function overwritten() return InplaceAdd { Neg { tensor { 1.0, 2 } }, { 0, 1 }, x } end
      return overwritten(), overwritten()]]
    local graph = testing.run(passes.inference, text)
    local first, second = table.unpack(graph:kept_nodes())
    assert.equal("Neg", first:input(1).node.op)
    assert.not_equal(first:input(1), second:input(1))
  end)

  it("does not pass its constant's waits on to each product", function()
    local graph = testing.run(passes.simplify, [[
      x = input() one = Const { value = tensor(1.0), dtype = "float" }
      local product = x
      for i = 1, 40 do
        _ENV["check" .. i] = Tanh { x }
        one:add_control_input(_ENV["check" .. i])
        product = Mul { product, one }
      end
      return Neg { product }
    ]])
    local waits = 0
    for node in graph:nodes() do
      waits = waits + #node:control_inputs()
    end
    assert.is_nil(graph:nodes "Mul"())
    assert.is_true(waits >= 40 and waits <= 80)
  end)
end)

describe("what XLA compiles", function()
  local COMPILED = [[
    inner = func({ "float" }, function(a)
      return BiasAdd { MatMul { a, tensor { { 1.0 } } }, tensor { 2.0 } }
    end)
    outer = func({ "float" }, function(a)
      return PartitionedCall { a, f = inner, Tout = { "float" } }
    end)
    return PartitionedCall { input(), f = outer, Tout = { "float" }, _XlaMustCompile = %s }
  ]]

  it("gets no op that XLA lacks, however deep in calls", function()
    for step, added in pairs { fuse_ops = "_FusedMatMul", insert_logging = "Print" } do
      for _, is_compiled in ipairs { true, false } do
        local graph = testing.run(passes[step], COMPILED:format(is_compiled))
        assert.equal(is_compiled, graph:body("inner"):nodes(added)() == nil, step)
      end
    end
  end)
end)

describe("weights", function()
  local function scaled(dtype)
    local text = 'return Mul { MatMul { input "%s", tensor({ { 0.002, 0.001 } }, "%s") }, 1e-4 }'
    return text:format(dtype, dtype)
  end

  it("are not scaled down among the numbers that have few digits", function()
    assert.leaves_alone(passes.fold_batch_norms, scaled "half")
    assert.is_nil(testing.run(passes.fold_batch_norms, scaled "float"):nodes "Mul"())
  end)

  it("of half take on a norm behind a cast, but no scale that half could not hold", function()
    local text = [[h = MatMul { input "half", tensor({ { 1, 2 } }, "half") }
      return Relu { AddV2 { Mul { Cast { h, DstT = "float" }, %d }, 1 } }]]
    assert.is_nil(testing.run(passes.fold_batch_norms, text:format(3)):nodes "Mul"())
    assert.leaves_alone(passes.fold_batch_norms, text:format(1000))
  end)

  it("leave a dropout its scale, so that it can still be removed", function()
    assert.rewrites({ passes.inference, passes.remove_dropout }, [[
      h = MatMul { input(), tensor { { 1.0, 2 } } }
      local noise = RandomUniform { { 1, 2 }, dtype = "float" }
      return Relu { SelectV2 { GreaterEqual { noise, 0.2 }, Mul { h, 1.25 }, 0 } }
    ]], "return Relu { MatMul { input(), tensor { { 1.0, 2 } } } }")
  end)

  it("that repeat one value 2^36 times are not looked at", function()
    local text = 'return Mul { MatMul { input(), tensor(0.5, "float", { 1 << 18, 1 << 18 }) }, 2 }'
    for _, step in ipairs { passes.inference, passes.quantize_weights, passes.round_weights } do
      assert.leaves_alone(step, text)
    end
  end)

  it("are quantized when a loop takes them", function()
    local graph = testing.run(passes.quantize_weights, [[
      w = tensor({ 1, 2, 3, 4, 5, 6, 7, 8, 9 }, "float", { 3, 3 })
      test = func({ "float", "float" }, function(h) return Less { Sum { h, { 0, 1 } }, 9 } end)
      step = func({ "float", "float" }, function(h, kernel) return MatMul { h, kernel }, kernel end)
      return Neg { While { input(), w, cond = test, body = step } }
    ]], { minimum_size = 0 })
    assert.equal("Dequantize", graph:node("w").op)
  end)
end)
