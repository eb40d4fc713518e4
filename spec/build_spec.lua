local graft = require "graft"
local testing = require "graft.testing"

local op, like, scalar = graft.op, graft.like, graft.scalar

describe("building nodes", function()
  local graph, x, i
  before_each(function()
    graph = testing.graph "x = input 'half' i = input 'int64'"
    x, i = graph:node "x", graph:node "i"
  end)

  local function count()
    return #graph:sorted_nodes()
  end

  it("takes type and count attributes from the inputs", function()
    local sum = graph:add(op.AddN { x, { x, op.Neg { x } } })
    assert.equal("half", sum.attr.T)
    assert.equal(3, sum.attr.N)
  end)

  it("gives a plain number the dtype that its place needs", function()
    assert.equal("half", graph:add(op.Mul { 2, x }):input(1).dtype)
    assert.equal("int32", graph:add(op.Sum { x, 0 }):input(2).dtype)
    assert.equal("int32", graph:add(op.Reshape { x, { -1, 4 } }):input(2).dtype)
    assert.equal("int64", graph:add(op.Slice { x, i, { 1 } }):input(3).dtype)
    assert.equal("bool", graph:add(op.SelectV2 { true, x, 0 }):input(1).dtype)
    assert.equal("float", graph:add(op.Sqrt { 2 }).dtype)
    assert.equal("double", graph:add(scalar(1, "double")).dtype)
  end)

  it("does the same for what is computed from plain numbers alone", function()
    local root = op.Sqrt { op.Mul { 2, 3.14 } }
    assert.equal("half", graph:add(op.AddN { root, x, root }):input(3).dtype)
    assert.equal("float", graph:add(op.Mul { op.Sqrt { 2 }, 3 }).dtype)
    assert.equal("double", graph:add(op.Mul { 2, op.Cast { 1, DstT = "double" } }).dtype)
    assert.equal("int32", graph:add(op.Sum { x, op.Neg { 1 } }):input(2).dtype)
  end)

  it("refuses a number that the dtype cannot hold", function()
    assert.error_matches(function() graph:add(op.Mul { i, 0.5 }) end, "int64 cannot hold 0.5")
    assert.error_matches(function() graph:add(op.Mul { x, 1e6 }) end, "half cannot hold 1000000")
  end)

  it("takes tensors", function()
    local tensor = graft.tensor({ { 1, 2 }, { 3, 4 } }, "half")
    assert.equal(tensor, graph:add(op.MatMul { x, tensor }):input(2).constant)
  end)

  it("builds a shared part once", function()
    local halves = op.Split { 0, x, num_split = 2 }
    local product = graph:add(op.Mul { halves:output(0), halves:output(1) })
    assert.equal(product:input(1).node, product:input(2).node)
    assert.equal(1, product:input(2).index)
  end)

  it("nests to any depth", function()
    local chain = x
    for _ = 1, 20000 do
      chain = op.Neg { chain }
    end
    graph:add(chain)
    assert.equal(20002, count())
  end)

  it("names and places them", function()
    local node = graph:add(op.Mul { x, scalar(2):named "two" }:named "scope/twice":on "/cpu:0")
    assert.same({ "scope/twice", "/cpu:0" }, { node.name, node.device })
    assert.equal("two", node:input(2).node.name)
    local other = graph:add(op.Neg { x }, node)
    assert.same({ "scope/Neg", "/cpu:0" }, { other.name, other.device })
  end)

  it("copies another node's op and attributes, and by default its inputs", function()
    local model = graph:add(op.MatMul { x, x, transpose_a = true })
    local copy = graph:add(like(model) { transpose_b = true })
    assert.same({ "MatMul", true, true }, { copy.op, copy.attr.transpose_a, copy.attr.transpose_b })
    assert.same(model:inputs(), copy:inputs())
    assert.equal("int64", graph:add(like(model) { i, i }).attr.T)
  end)

  it("builds in the body of the values", function()
    local body = graph:add_function "f"
    assert.equal(body, graph:add(op.Mul { 2, body:add_argument("a", "float") }).body)
    assert.error_matches(function() body:add(op.Neg { x }) end, "body")
  end)

  it("inserts after a value", function()
    graph = testing.graph "x = input() a = Neg { x } return Tanh { a }"
    local a = graph:node "a"
    graph:insert_after(a, op.Mul { a, op.Sigmoid { a } })
    assert.same_graph("x = input() a = Neg { x } return Tanh { Mul { a, Sigmoid { a } } }", graph)
  end)

  it("leaves nothing behind when it fails", function()
    local function refuses(part, node)
      local _, message = pcall(function() graph:add(node) end)
      assert.matches("build_spec.lua:%d+: .*" .. part, message)
      assert.equal(2, count())
    end
    refuses("int64", op.Mul { op.Neg { x }, i })
    refuses("2 inputs", op.Mul { op.Neg { x }, nil })
    refuses("num_split", op.Split { 0, x })
    refuses("did you mean 'Relu'", op.Rleu { x })
    refuses("graph:node finds a node", op.Neg { "x" })
    refuses("for patterns", graft.any_version "Add" { x, x })
    refuses("for patterns", op.Neg { x }:as "n")
    refuses("another graph", op.Neg { testing.graph "x = input()":node "x" })
    refuses("expected a node to build", x)
    local fields = { x }
    local endless = op.Neg(fields)
    fields[1] = op.Tanh { endless }
    refuses("its own input", endless)
  end)
end)
