local graft = require "graft"
local testing = require "graft.testing"

local inline = graft.passes.inline_functions

local function call(f, ...)
  local arguments, types = { f = f, ... }, {}
  for i, result in ipairs(f:results()) do
    types[i] = result.attr.T
  end
  arguments.Tout = types
  return graft.op.StatefulPartitionedCall(arguments)
end

local function build(text)
  return testing.graph("x = input() " .. text, { call = call })
end

local NEGATE = 'f = func({ "float" }, function(a) minus = Neg { a } return minus end) '

local function waits_for(node, other)
  for _, list in ipairs { node:inputs(), node:control_inputs() } do
    for _, input in ipairs(list) do
      if input.node == other or waits_for(input.node, other) then
        return true
      end
    end
  end
  return false
end

describe("inline_functions", function()
  it("names nodes after the calls that they came through", function()
    local graph = testing.run(inline, build(NEGATE .. [[
      g = func({ "float" }, function(a) inner = call(f, a) return Abs { inner } end)
      outer = call(g, x) return Exp { outer }]]))
    assert.same_graph("return Exp { Abs { Neg { input() } } }", graph)
    assert.equal("Neg", graph:node("outer/inner/minus").op)
  end)

  it("keeps the name and the outputs of a call that may be fetched", function()
    local graph = testing.run(inline, build [[
      f = func({ "float" }, function(a) return Neg { a }, a end) c = call(f, x)]])
    assert.equal("IdentityN", graph:node("c").op)
    assert.equal("x", graph:node("c"):input(2).name)
  end)

  it("gives the call's device to the nodes without one", function()
    local graph = testing.run(inline, build(NEGATE .. 'c = call(f, x) c.device = "/gpu:1"'))
    assert.equal("/gpu:1", graph:node("c/minus").device)
  end)

  it("runs effects after what the call waited for, and before what waited for it", function()
    local graph = testing.run(inline, build [[
      f = func({ "float" }, function(a) log = Print { scalar(1.0), a } return a end)
      f:add_control_result(f:node "log")
      before = Print { x, x } c = call(f, x) c:add_control_input(before)
      after = Neg { x } after:add_control_input(c) y = Abs { c } return after, y]])
    local log = graph:node "c/log"
    assert.is_true(waits_for(log, graph:node "before"))
    assert.is_true(waits_for(graph:node "after", log))
    assert.is_true(waits_for(graph:node "y", log))
  end)

  it("runs no effect that the call would not have run", function()
    local graph = testing.run(inline, build [[
      f = func({ "float" }, function(a) idle = Print { a, a } return Neg { a }, Print { a, a } end)
      return Abs { call(f, x) }]])
    assert.same_graph("return Abs { Neg { input() } }", graph)
  end)

  it("completes a node's device with the call's", function()
    local graph = testing.run(inline, build(NEGATE .. [[
      f:node("minus").device = "/job:a/gpu:0" c = call(f, x) c.device = "/job:b/task:1/cpu:2"]]))
    assert.equal("/job:a/task:1/device:GPU:0", graph:node("c/minus").device)
  end)

  it("keeps constants in the TensorFlow 1 branch of their call", function()
    for _, branch in ipairs {
      "Switch { x, input 'bool' }",
      "graft.op._SwitchN { x, input 'int32', num_outs = 2 }",
    } do
      local graph = testing.run(inline, build(([[
        f = func({ "float" }, function(_) one = scalar(1.0) return one end)
        s = %s c = call(f, s:output(1)) return Neg { c }]]):format(branch)))
      assert.is_true(waits_for(graph:node "c/one", graph:node "s"))
    end
  end)

  it("leaves a function that branches in TensorFlow 1's way, by any op", function()
    for _, branch in ipairs {
      "Switch { a, scalar(true) }",
      "graft.op._SwitchN { a, 0, num_outs = 2 }",
    } do
      local graph, notes = testing.run(inline, build(([[
        f = func({ "float" }, function(a) s = %s return Neg { s } end)
        return Neg { call(f, x) }]]):format(branch)))
      assert.is_not_nil(graph:body "f")
      assert.matches("TensorFlow 1 control flow", notes[1].text)
    end
  end)

  it("stops at recursion, and says so", function()
    local graph = build(NEGATE .. "g = func({ 'float' }, function(a) return call(f, a) end)")
    local f, g = graph:body "f", graph:body "g"
    f:results()[1]:set_input(1, f:add(call(g, f:node "minus")))
    graph:keep(graph:add(call(f, graph:node "x")))
    local _, notes = testing.run(inline, graph)
    assert.matches("function 'f' stays: it is recursive", notes[1].text)
    assert.same({ f }, graph:functions())
    assert.same({ f }, f:nodes "StatefulPartitionedCall"():callees())
  end)

  it("leaves a function that is marked, unless it is forced", function()
    local text = NEGATE .. "f.attr._XlaMustCompile = true return Abs { call(f, x) }"
    assert.leaves_alone(inline, build(text))
    assert.rewrites(inline, build(text), "return Abs { Neg { input() } }", { force = true })
  end)

  it("inlines only the functions that are chosen", function()
    local graph = build(NEGATE .. "return call(f, x)")
    graph:add_function "other"
    assert.is_true(graph:run(inline, { functions = { "o*" } }))
    assert.equal(1, #graph:sorted_nodes()[2]:callees())
    assert.same({ false, "there is no function named 'g*'" }, {
      graph:run(inline, { functions = { "*", "g*" } }),
    })
  end)

  it("keeps a function that a branch uses too", function()
    local graph = testing.run(inline, build(NEGATE .. [[
      c = call(f, x)
      return If { input "bool", c, then_branch = f, else_branch = f, Tout = { "float" } }]]))
    assert.truthy(graph:node "c/minus")
    assert.truthy(graph:body "f")
  end)

  local function nest(depth, calls)
    local graph = build(NEGATE)
    local callee = graph:body "f"
    for _ = 1, depth do
      local body = graph:add_function "f"
      local value = body:add_argument("a", "float")
      for _ = 1, calls do
        value = body:add(call(callee, value))
      end
      body:add_result("r", value)
      callee = body
    end
    graph:keep(graph:add(call(callee, graph:node "x")))
    return graph
  end

  it("keeps names short under deep nesting", function()
    local graph = testing.run(inline, nest(3000, 1))
    assert.same_graph("return Identity { Neg { input() } }", graph)
    assert.is_true(#graph:nodes "Neg"().name < 600)
  end)

  it("declines growth past its limit before it starts", function()
    local is_done, reason = nest(100, 2):run(inline)
    assert.is_false(is_done)
    assert.matches("more than the 1000000 nodes", reason)
    assert.is_false((nest(6, 2):run(inline, { max_new_nodes = 20 })))
    assert.is_true(nest(6, 2):run(inline, { max_new_nodes = 200 }))
  end)
end)
