local testing = require "graft.testing"
local graft = require "graft"
local shell = require "spec.support.shell"
local op = graft.op

local square = graft.rule "square" { match = op.Mul { "x", "x" }, replace = op.Square { "x" } }

local function assert_differ(expected, actual)
  assert.is_string(testing.diff(expected, actual))
  assert.is_string(testing.diff(actual, expected))
end

describe("testing.graph", function()
  it("adds a node for each assignment, and keeps what is returned", function()
    local graph = testing.graph [[
      x = input("float", { 2, 3 })
      y = Mul { Neg { x }, 2 }
      return y
    ]]
    assert.same({ 2, 3 }, graph:node("x").attr.shape)
    assert.equal("Neg", graph:node("y"):input(1).node.op)
    assert.equal(2.0, graph:node("y"):input(2).constant:item())
    assert.same({ graph:node "y" }, graph:kept_nodes())
  end)

  it("takes a function, or variables for its text", function()
    assert.same_graph(testing.graph("x = input(dtype)", { dtype = "int32" }), function(g)
      g.x = g.input "int32"
    end)
  end)

  it("makes functions", function()
    local graph = testing.graph [[
      twice = func({ "float" }, function(a)
        sum = AddV2 { a, a }
        return sum
      end)
      y = PartitionedCall { input(), f = twice, Tout = { "float" } }
    ]]
    assert.same({ graph:body "twice" }, graph:node("y"):callees())
    assert.equal(graph:body("twice"):node "sum", graph:body("twice"):results()[1]:input(1).node)
  end)

  it("names the line of a mistake", function()
    for line, message in pairs {
      ["y = Neg { z }"] = "there is no node 'z' yet",
      ["y = Negg { x }"] = "did you mean 'Neg'",
      ["x = Neg { x }"] = "'x' already",
    } do
      local _, raised = pcall(testing.graph, "x = input()\n" .. line)
      assert.matches("text:2: .*" .. message, raised)
    end
  end)
end)

describe("testing.diff", function()
  it("ignores names, order, defaults and the order of commutative inputs", function()
    assert.same_graph(
      "x = input(); a = Neg { x }; b = Tanh { x }; y = MatMul { Mul { a, b }, x }",
      "z = input(); t = Tanh { z }; p = MatMul { Mul { t, Neg { z } }, z, transpose_a = false }"
    )
  end)

  it("sees ops, attributes, devices, outputs, input order and control edges", function()
    local start = "x = input(); u = Unpack { x, num = 2 }; n = Neg { x }; "
    local endings = {
      "y = Sub { u, n }",
      "y = Div { u, n }",
      "y = Sub { n, u }",
      "y = Sub { u:output(1), n }",
      "y = Sub { u, n }; y.device = '/cpu:0'",
      "y = Sub { u, n }; u.attr.axis = 1",
      "y = Sub { u, n }; y:add_control_input(x)",
      "y = Sub { u, n }; y.attr._class = { 'loc:@u' }",
      "y = Sub { u, n }; y.attr._class = { 'loc:@n' }",
      "y = Sub { u, 1 }",
      "y = Sub { u, 1.0000001 }",
    }
    for i, left in ipairs(endings) do
      for j, right in ipairs(endings) do
        assert.equal(i == j, testing.diff(start .. left, start .. right) == nil)
      end
    end
  end)

  it("tells a shared node from two equal ones", function()
    local start = "a = Neg { input() }; b = Neg { input() }; "
    assert_differ(start .. "y = Sub { a, a }", start .. "y = Sub { a, b }")
  end)

  it("tells one ring of six from two rings of three", function()
    local function rings(next_of)
      return function(g)
        for i = 1, 6 do
          g["n" .. i] = op.Neg { g.input() }
        end
        for i = 1, 6 do
          g["m" .. i] = op.Mul { g["n" .. i], g["n" .. next_of[i]] }
        end
      end
    end
    assert_differ(rings { 2, 3, 4, 5, 6, 1 }, rings { 2, 3, 1, 5, 6, 4 })
    assert.same_graph(rings { 2, 3, 4, 5, 6, 1 }, rings { 3, 4, 2, 6, 1, 5 })
  end)

  it("holds inputs and outputs to the names that both graphs have", function()
    local start = "x = input(); z = input(); "
    assert_differ(start .. "y = Sub { x, z }", start .. "y = Sub { z, x }")
    assert_differ(
      "x = input(); a = Neg { x }; b = Tanh { x }; return a",
      "x = input(); b = Neg { x }; a = Tanh { x }"
    )
  end)

  it("compares functions by their bodies", function()
    local text = [[
      %s = func({ "float" }, function(a) return %s { a } end)
      y = PartitionedCall { input(), f = %s, Tout = { "float" } }]]
    assert.same_graph(text:format("f", "Neg", "f"), text:format("g", "Neg", "g"))
    assert_differ(text:format("f", "Neg", "f"), text:format("f", "Tanh", "f"))
  end)

  it("marks the nodes that differ", function()
    assert.equal(
      "expected:\n  x = Placeholder() {dtype = float}\n- y = Neg(x) {T = float}\n"
        .. "actual:\n  x = Placeholder() {dtype = float}\n+ y = Tanh(x) {T = float}",
      testing.diff("x = input(); y = Neg { x }", "x = input(); y = Tanh { x }")
    )
  end)
end)

describe("the assertions", function()
  it("pass when they should", function()
    assert.rewrites(square, "x = input(); y = Mul { x, x }", "x = input(); y = Square { x }")
    assert.leaves_alone(square, "y = Mul { input(), input() }")
    assert.is_not.leaves_alone(square, "x = input(); y = Mul { x, x }")
  end)

  it("fail with the differences", function()
    assert.error_matches(function()
      assert.rewrites(square, "x = input(); y = Mul { x, x }", "x = input(); y = Neg { x }")
    end, "%- y = Neg%(x%).*%+ y = Square%(x%)")
    assert.error_matches(function()
      assert.leaves_alone(square, "x = input(); y = Mul { x, x }")
    end, "%+ y = Square")
  end)
end)

describe("testing.run", function()
  it("takes a rule file's path", function()
    local graph = testing.run("docs/examples/square.lua", "x = input(); y = Mul { x, x }")
    assert.equal("Square", graph:node("y").op)
  end)

  it("gathers diagnostics, and raises for a decline", function()
    local _, said = testing.run(function(graph, params)
      graft.warn(graph:node "x", params.text)
    end, "x = input()", { text = "look" })
    assert.same({ { severity = "warning", node = "x", text = "look" } }, said)
    assert.error_matches(function()
      testing.run(graft.first_of {}, "")
    end, "the step declined: there is no step to try")
  end)
end)

describe("graft.testing", function()
  it("can be the first thing that a program requires", function()
    local program = ("package.cpath = %q; print(require('graft.testing').format 'n = NoOp {}')")
    local done = shell.run(shell.lua, "-e", program:format(shell.build .. "/lua/?.so"))
    assert.equal("n = NoOp()\n", done.stdout)
  end)
end)
