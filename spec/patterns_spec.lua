local graft = require "graft"
local rules = require "spec.support.rules"
local testing = require "graft.testing"

local op, any_of, capture, rest = graft.op, graft.any_of, graft.capture, graft.rest
local constant, optional, scalar = graft.constant, graft.optional, graft.scalar

local INPUTS = "x = input('float', { -1, 3 }) z = input() "

local function finds(expected, pattern, text)
  assert.equal(expected, rules.matches(pattern, INPUTS .. text))
end

local function refuses(part, pattern)
  local message = rules.failure({ match = pattern, report = "found" }, INPUTS)
  assert.matches(part, message, 1, true)
  assert.matches("rules.lua:%d+: rule 'test'", message)
end

describe("a pattern", function()
  it("captures values and nodes", function()
    finds("b: n=a v=x", op.Neg { op.Tanh { "v" }:as "n" }, "a = Tanh { x } b = Neg { a }")
  end)

  it("takes the same name for the same value, but not _", function()
    local text = "a = Sub { x, x } b = Sub { x, z }"
    finds("a: v=x", op.Sub { "v", "v" }, text)
    finds("a:\nb:", op.Sub { "_", "_" }, text)
  end)

  it("tells the outputs of one node apart", function()
    local text = "s = Split { 0, x, num_split = 2 } a = Neg { s } b = Neg { s:output(1) } "
      .. "c = Sub { s, s:output(1) }"
    finds("a:", op.Neg { op.Split }, text)
    finds("b:", op.Neg { op.Split:output(1) }, text)
    finds("b:", op.Neg { any_of { "Split", "Unpack" }:output(1) }, text)
    finds("s:1:", op.Split:output(1), text)
    finds("", op.Sub { "v", "v" }, text)
  end)

  it("tries both orders of a commutative op only", function()
    for name, expected in pairs { Mul = "y: v=x", Add = "y: v=x", Maximum = "y: v=x", Sub = "" } do
      finds(expected, op[name] { "v", scalar(2) }, ("y = %s { 2, x }"):format(name))
    end
    finds("", op.Add { "v", scalar "a" }, "s = input 'string' y = Add { scalar 'a', s }")
  end)

  it("backtracks into an earlier commutative op", function()
    finds("y: a=z b=x", op.Sub { op.Mul { "a", "b" }, "a" }, "y = Sub { Mul { x, z }, z }")
  end)

  it("offers `where` each order", function()
    local step = rules.rule {
      match = op.Mul { "a", "b" },
      where = function(m) return m.a.node.name == "z" end,
      replace = op.Neg { "a" },
    }
    assert.rewrites(step, INPUTS .. "return Mul { x, z }", INPUTS .. "return Neg { z }")
  end)

  it("gives the other inputs to a rest, wherever it stands", function()
    local text = "c = ConcatV2 { x, z, x, 0 } n = Neg { x } s = AddN { z, n, x }"
    finds("c: vs=[x z x]", op.ConcatV2 { rest "vs", scalar(0) }, text)
    finds("c: v=x vs=[z x]", op.ConcatV2 { "v", rest "vs", "_" }, text)
    finds("s: vs=[z x]", op.AddN { op.Neg, rest "vs" }, text)
    finds("n: vs=[]", op.Neg { "_", rest "vs" }, text)
  end)

  it("compares two rests of one name", function()
    local text = "a = Sub { Pack { x, z }, Pack { x, z } } b = Sub { Pack { x, z }, Pack { z, x } }"
    finds("a: vs=[x z]", op.Sub { op.Pack { rest "vs" }, op.Pack { rest "vs" } }, text)
  end)

  it("has alternatives", function()
    local text = "a = Add { x, z } b = AddV2 { x, z } c = Neg { x } d = AddN { x, z }"
    finds("a:\nb:", graft.any_version "Add" { "_", "_" }, text)
    finds("a: n=a\nd: n=d", any_of { "Add", "AddN" } { "_", "_" }:as "n", text)
    finds("a: v=x\nc: w=x", any_of { op.Add { "v", "_" }, op.Neg { "w" } }, text)
    finds("c: v=x", graft.any_op { "v" }, text)
  end)

  it("has optional nodes, whose captures may be nil", function()
    local pattern = op.Relu { optional(op.BiasAdd { op.Tanh { "v" }, "bias" }:as "add") }
    local text = "t = Tanh { x } s = BiasAdd { t, z } a = Relu { s } b = Relu { t } c = Relu { x }"
    finds("a: add=s bias=z v=x\nb: v=x", pattern, text)
  end)

  it("has several roots that share captures", function()
    local pattern = { op.Sin { "v" }, op.Neg { op.Cos { "v" } }:as "other" }
    finds("a: other=c v=x", pattern, "a = Sin { x } b = Sin { z } c = Neg { Cos { x } }")
    finds("", { op.Sin { "v" }, op.Sin { "v" } }, "a = Sin { x }")
  end)

  it("does not look through a node that may be fed", function()
    local nodes = testing.graph(INPUTS .. "a = Neg { x } b = Neg { a } c = Neg { b }")
    local signature =
      'signature_def { key: "s" value { inputs { key: "a" value { name: "a:0" } } } }'
    local graph = graft.parse(("graph_def { %s } %s"):format(nodes:serialize "text", signature))
    assert.equal("c:", rules.matches(op.Neg { op.Neg }, graph))
  end)

  describe("on attributes", function()
    local text = "a = MatMul { x, z } b = MatMul { x, z, transpose_a = true }"

    it("reads an omitted one as its default", function()
      finds("a:", op.MatMul { transpose_a = false }, text)
      finds("b:", op.MatMul { transpose_a = true, T = "float" }, text)
    end)

    it("takes alternatives and predicates", function()
      finds("a:\nb:", op.MatMul { T = any_of { "half", "float" } }, text)
      finds("", op.MatMul { T = any_of { "half", "double" } }, text)
      finds("b:", op.MatMul { transpose_a = function(value) return value end }, text)
    end)

    it("captures them", function()
      finds("a: t=false", op.MatMul { transpose_a = capture "t", transpose_b = capture "t" }, text)
    end)

    it("compares lists, and floats as TensorFlow rounds them", function()
      local others = "s = Squeeze { x, squeeze_dims = { 0, 1 } } l = LeakyRelu { x, alpha = 0.1 }"
      finds("s:", op.Squeeze { squeeze_dims = { 0, 1 } }, others)
      finds("", op.Squeeze { squeeze_dims = {} }, others)
      finds("l:", op.LeakyRelu { alpha = 0.1 }, others)
      finds("l:", graft.any_op { T = "float", alpha = 0.1 }, others)
    end)
  end)

  describe("on values", function()
    local text =
      "i = input 'int32' a = Neg { x } b = Neg { z } c = Neg { i } c.device = '/device:GPU:1'"

    it("tests dtypes and shapes", function()
      finds("c:", op.Neg:dtype "int32", text)
      finds("a: v=x\nb: v=z", op.Neg { capture "v":dtype { "half", "float" } }, text)
      finds("a:", op.Neg:shape { -1, 3 }, text)
      finds("", op.Neg:shape { 2, 3 }, text)
    end)

    it("tests names and devices", function()
      finds("b:", op.Neg { capture "_":named "z*" }, text)
      finds("c:", op.Neg:on "*GPU*", text)
    end)

    it("calls predicates, which must not edit", function()
      finds("b:", op.Neg { capture "_":where(function(v) return v.node.name == "z" end) }, text)
      local edits = op.Placeholder:where(function(v) v.node.device = "/cpu:0" end)
      refuses("must not edit the graph", edits)
    end)
  end)

  describe("on constants", function()
    local function holds(expected, pattern, arguments)
      finds(expected and "c:" or "", pattern, ("c = graft.tensor(%s)"):format(arguments))
    end

    it("rounds a scalar to a floating dtype, but not to an integer", function()
      holds(true, scalar(0.1), "0.1, 'half'")
      holds(true, scalar(1), "1, 'int64'")
      holds(false, scalar(1.5), "1, 'int32'")
      holds(false, scalar(256), "0, 'uint8'")
      holds(false, scalar(1), "true")
      holds(false, scalar(1, "double"), "1, 'float'")
    end)

    it("tells a scalar from a tensor of one element", function()
      holds(false, scalar(1), "{ 1 }")
      holds(true, graft.filled(1), "{ { 1, 1 } }")
      holds(false, graft.filled(1), "{ 1, 2 }")
    end)

    it("has a tolerance", function()
      holds(true, graft.near(0.7978, 1e-3), "0.79788")
      holds(false, graft.near(0.7978, 1e-6), "0.79788")
    end)

    it("compares vectors and tensors", function()
      holds(true, constant(), "{ 5, 6 }")
      holds(true, constant { 5, 6 }, "{ 5, 6 }, 'int64'")
      holds(false, constant { 5, 6 }, "{ 5, 6, 6 }")
      holds(true, constant { { 1 }, { 2 } }, "{ { 1 }, { 2 } }")
      finds("y:", op.Transpose { "_", { 1, 0 } }, "y = Transpose { x, { 1, 0 } }")
    end)
  end)

  it("gives up, with a warning, on too many orders", function()
    local inputs = { "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "a" }
    local step = rules.rule { match = op.AddN(inputs), replace = "a" }
    local graph, diagnostics = testing.run(step, function(g)
      local sum = {}
      for i = 1, #inputs do
        sum[i] = g.input()
      end
      g.y = g.AddN(sum)
    end)
    assert.equal("AddN", graph:node "y".op)
    assert.matches("too many ways to match", diagnostics[1].text)
  end)

  describe("that cannot be right", function()
    it("names the op or attribute that was meant", function()
      refuses("there is no op 'Rleu'; did you mean 'Relu'?", op.Rleu { "v" })
      refuses("did you mean 'Relu'?", any_of { "Tanh", "relu" })
      refuses("did you mean 'MatMul'?", graft.any_version "Matmul")
      refuses("did you mean 'transpose_a'?", graft.any_version "MatMul" { transposea = true })
      local _, message = pcall(function() return op.MatMul { transposea = true }:as "m" end)
      assert.matches("patterns_spec.lua:%d+: MatMul has no attribute 'transposea'; did you",
        message)
    end)

    it("warns of an op that nothing knows", function()
      local _, diagnostics = testing.run(rules.rule { match = op.AcmeWidget, report = "" }, INPUTS)
      assert.matches("'AcmeWidget', which neither TensorFlow nor this graph has",
        diagnostics[1].text)
    end)

    it("says what is wrong with it", function()
      refuses("Neg takes 1 input, but the pattern gives it 2", op.Neg { "a", "b" })
      refuses("Neg has no output 1", op.Neg:output(1))
      refuses("only one graft.rest", op.AddN { rest "a", rest "b" })
      refuses("only among an op's inputs", rest "a")
      refuses("'a' cannot stand for both", op.AddN { "a", rest "a" })
      refuses("shares no capture", { op.Sin { "a" }, op.Cos { "b" } })
      refuses("would match every node", "Relu")
      refuses("expected bool, got number", op.MatMul { transpose_a = 1 })
      refuses("did you mean", op.Neg { T = "flaot" })
      refuses("SAME", op.MaxPool { padding = "same" })
      refuses("the pattern is empty", {})
      assert.error_matches(function() return op.Sub { nil, "v" } end, "input 1 of 'Sub' is nil")
      assert.error_matches(function() return op.Neg "v" end, "in braces")
    end)

    it("stops at its limits", function()
      local fields = {}
      fields[1] = "v"
      local endless = op.Neg(fields)
      fields[1] = endless
      refuses("nested past the limit", endless)
      local wide = op.Neg { "v" }
      for _ = 1, 20 do
        wide = op.Sub { wide, wide }
      end
      refuses("past the limit of 500 parts", wide)
    end)
  end)
end)
