-- Slips in a rule file that Lua alone would let pass.
local graft = require "graft"
local raises = require "spec.support.raises"
local testing = require "graft.testing"
local Workspace = require "spec.support.workspace"
local op = graft.op

local SOURCE = [[
x = input("float", { 1, 4, 4, 1 })
y = MaxPool { x, ksize = { 1, 2, 2, 1 }, strides = { 1, 1, 1, 1 }, padding = "SAME" }
return y
]]

describe("a table that graft returns", function()
  local graph, x, y
  before_each(function()
    graph = testing.graph(SOURCE)
    x, y = graph:node "x", graph:node "y"
  end)

  local function in_step(name, test)
    it(name, function()
      assert.is_true(graph:run(test))
    end)
  end

  local function same(wanted, list)
    assert.same(wanted, { table.unpack(list) })
  end

  in_step("refuses a write that would be lost", function()
    raises("assign it to the attribute", function()
      y.attr.strides[2] = 2
    end)
    raises("use :set_input", function()
      y:inputs()[1] = x
    end)
    raises("use :add_control_input", function()
      table.insert(y:control_inputs(), x)
    end)
    raises("a shape follows from", function()
      x.shape[1] = 8
    end)
    raises("give it to graft.tensor", function()
      graft.tensor({ 1, 2 }):values()[1] = 8
    end)
    raises("graft.declare_op", function()
      graft.definition("Neg").inputs[1].name = "z"
    end)
  end)

  in_step("is the program's own once it is in a variable", function()
    local strides = y.attr.strides
    strides[2] = 2
    same({ 1, 1, 1, 1 }, y.attr.strides)
    y.attr.strides = strides
    same({ 1, 2, 1, 1 }, y.attr.strides)

    y.attr._output_shapes = graft.attr("list(shape)", { { 1, 2, 4, 1 } })
    local shapes = y.attr._output_shapes
    shapes[1][1] = -1
    y.attr._output_shapes = shapes
    same({ -1, 2, 4, 1 }, y.attr._output_shapes[1])
  end)

  in_step("serves wherever a list does", function()
    y.attr.strides = y.attr.ksize
    assert.equal("1 2 2 1", table.concat(y.attr.strides, " "))
    same({ 1, 4, 4, 1 }, graph:add(op.Reshape { x, x.shape }).shape)
    assert.equal(4, graft.tensor(x.shape).size)
    assert.equal(x, graph:add(op.AddN(y:inputs())):input(1).node)
  end)
end)

describe("a rule file", function()
  local work
  setup(function()
    work = Workspace.new()
  end)
  teardown(function()
    work:remove()
  end)

  local function run(status, source, options)
    work:write("slip.lua", 'local graft = require "graft"\n' .. source)
    return work:expect(status, "graft run slip.lua in.pbtxt " .. (options or "")).stderr
  end

  it("cannot read a global that it never set", function()
    local source = 'local my_rule = "prune"\nreturn { graft.passes.simplify, my_rul }'
    for _, options in ipairs { "", "--trust" } do
      local message = "slip.lua:3: the global 'my_rul' is not defined; did you mean 'my_rule'?"
      assert.matches(message, run(1, source, options), 1, true)
    end
    run(0, "seen = nil return function() assert(seen == nil and os == nil) end")
  end)

  it("can keep a copy and change it on one line, and tell that one is empty", function()
    run(0, 'return function(g) local l = g:node("a"):inputs() l[2] = 1 assert(#l == 2) end')
    run(0, 'return function(g) l = g:node("a"):inputs() l[2] = 1 assert(#l == 2) end')
    run(0, 'return function(g) assert(next(g:node("x"):inputs()) == nil) end')
  end)

  it("cannot give a node a device that TensorFlow cannot parse", function()
    for _, device in ipairs { "GPU:0", "/gpu", "/device:GPU:x", "/job:a/", "/jbo:a" } do
      local source = ('return function(g) g:node("a").device = %q end'):format(device)
      assert.matches("slip.lua:2: '" .. device .. "' is not a device", run(1, source), 1, true)
    end
    run(0, 'return function(g) g:node("a").device = "/job:w_1/task:*/device:GPU" end')
    local added = 'return function(g) g:add(graft.op.NoOp {}:on "cpu") end'
    assert.matches("not a device", run(1, added))
  end)

  it("cannot give the report a second status", function()
    local source = 'return function() graft.fact("status", 1) end'
    assert.matches("cannot be named 'status'", run(1, source))
  end)

  it("stops at a name in a list that matches nothing", function()
    local line = "graft run set_device in.pbtxt -D device=/cpu:0 -o out.pb -D "
    assert.matches("2 nodes changed", work:expect(0, line .. "nodes=a:0,b").stdout)
    assert.matches("no node named typo", work:expect(1, line .. "nodes=a,typo").stderr)
    assert.matches("no node with the op Ngg", work:expect(1, line .. "op=Neg,Ngg").stderr)
    local done = work:expect(1, "graft run inference in.pbtxt -D discard_writes=typo")
    assert.matches("no node named typo", done.stderr)
  end)
end)
