local graft = require "graft"
local testing = require "graft.testing"
local fold, merge = graft.passes.fold_constants, graft.passes.merge_duplicates

local function count(graph, op)
  local total = 0
  for _ in graph:nodes(op) do
    total = total + 1
  end
  return total
end

for name, flag in pairs { Guarded = "do_not_optimize", Talking = "communicates" } do
  graft.declare_op(name) { inputs = { "x: float" }, outputs = { "y: float" }, [flag] = true }
end

describe("fold_constants", function()
  it("folds a tree of constants, under the name of its root", function()
    local graph = testing.run(fold, "y = Sqrt { Mul { tensor { 1.0, 4.0 }, 4 } }; return y")
    assert.same_graph("return tensor { 2.0, 4.0 }", graph)
    assert.equal("Const", graph:node("y").op)
  end)

  it("folds in functions", function()
    local text = "f = func({ 'int32' }, function(v) return Mul { v, %s } end)"
    assert.rewrites(fold, text:format "Neg { tensor(2) }", text:format "-2")
  end)

  it("folds each used output", function()
    local text = "x = input(); u = Unpack { tensor { 1.0, 2.0, 3.0 }, num = 3 }; "
    assert.rewrites(
      fold,
      text .. "return Sub { Mul { x, u:output(2) }, u:output(1) }",
      "return Sub { Mul { input(), 3 }, 2 }"
    )
  end)

  it("folds what is known of a shape", function()
    local text = "x = input('float', { -1, 3 }); return x, %s"
    assert.rewrites(fold, text:format "Rank { x }", text:format "tensor(2)")
    assert.rewrites(fold, text:format "GatherV2 { Shape { x }, 1, 0 }", text:format "tensor(3)")
    assert.leaves_alone(fold, text:format "Size { x }")
  end)

  it("keeps control edges", function()
    local text = "a = Assert { input 'bool', 0 }; c = %s; c:add_control_input(a); return %s"
    assert.rewrites(fold, text:format("tensor(2)", "Neg { c }"), text:format("tensor(-2)", "c"))
  end)

  it("grows the constants by no more than max_growth in all", function()
    local text = "return Range { 0, 1000, 1 }, Range { 1, 1001, 1 }"
    for growth, left in pairs { [0] = 2, [5000] = 1, [8000] = 0 } do
      assert.equal(left, count(testing.run(fold, text, { max_growth = growth }), "Range"))
    end
    assert.leaves_alone(fold, "return Fill { tensor { 1 << 20, 1 << 20 }, tensor(1.0) }")
  end)

  it("leaves errors, defaults and effects for run time", function()
    assert.leaves_alone(fold, "return FloorDiv { tensor(1), 0 }")
    assert.leaves_alone(fold, "return Neg { PlaceholderWithDefault { tensor(1), shape = {} } }")
    assert.leaves_alone(fold, "return Neg { RandomUniform { tensor { 2 }, dtype = 'float' } }")
    assert.leaves_alone(fold, "return Neg { Guarded { 1 } }, Neg { Talking { 1 } }")
  end)
end)

describe("merge_duplicates", function()
  it("merges whole trees, in either order of a commutative op's inputs", function()
    assert.rewrites(
      merge,
      "x = input(); return Sub { Exp { Mul { x, 2 } }, Exp { Mul { 2, x } } }",
      "e = Exp { Mul { input(), 2 } }; return Sub { e, e }"
    )
  end)

  it("merges in functions, output by output", function()
    local text = [[f = func({ 'float' }, function(v)
      a = Unpack { v, num = 2 }; return a:output(0), (%s):output(1)
    end)]]
    assert.rewrites(merge, text:format "Unpack { v, num = 2, axis = 0 }", text:format "a")
  end)

  it("compares all of a large constant", function()
    local function weights(last)
      local values = graft.compute("Range", { 0, 1000, 1 }):values()
      values[#values] = last
      return graft.tensor(values)
    end
    local text = "return AddN { tensor(a), tensor(b), tensor(c), tensor(b), tensor(a) }"
    local graph = testing.graph(text, { a = weights(1), b = weights(2), c = weights(3) })
    assert.equal(3, count(testing.run(merge, graph), "Const"))
  end)

  it("moves control edges to the node that stays", function()
    local text = [[x = input(); a = Exp { x }; %s
      y = Sub { a, x }; y:add_control_input(%s); return y]]
    assert.rewrites(merge, text:format("b = Exp { x }", "b"), text:format("", "a"))
  end)

  for what, pair in pairs {
    ["inputs in another order"] = "Sub { x, y }, Sub { y, x }",
    ["sums in another order"] = "AddN { x, y, y }, AddN { y, y, x }",
    ["the two zeros"] = "tensor(0.0), tensor(-0.0)",
    ["shapes"] = "tensor(1.0), tensor { 1.0 }",
    ["attributes"] = "LeakyRelu { x }, LeakyRelu { x, alpha = 0.5 }",
    ["devices"] = "Neg { x }, Neg({ x }):on '/device:GPU:0'",
    ["control inputs"] = "Neg { x }, waiting",
    ["placeholders"] = "x, y",
    ["random ops"] = "RandomUniform { n, dtype = 'float' }, RandomUniform { n, dtype = 'float' }",
    ["guarded ops"] = "Guarded { x }, Guarded { x }",
    ["ops that communicate"] = "Talking { x }, Talking { x }",
    ["buffers written in place"] = "InplaceAdd { Neg { x }, n, y }, InplaceAdd { Neg { x }, n, x }",
  } do
    it("keeps apart " .. what, function()
      local text = [[x = input(); y = input(); n = input "int32"
        waiting = Neg { x }; waiting:add_control_input(y); return Pack { %s }]]
      assert.leaves_alone(merge, text:format(pair))
    end)
  end

  it("leaves a kept name, which may be fed, to its own consumers", function()
    assert.leaves_alone(merge, "a = tensor(1); return a, Sub { a, tensor(1) }")
  end)
end)
