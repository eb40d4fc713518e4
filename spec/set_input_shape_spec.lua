local graft = require "graft"
local testing = require "graft.testing"

local passes, run = graft.passes, testing.run
local MODEL = "spec/fixtures/graphs/model"
local PRODUCT = 'x = input("float", { 2, 3 }) product = MatMul { x, input("float", { 3, 4 }) } '

local function fails(reason, step, source, params)
  assert.error_matches(function()
    run(step, source, params)
  end, reason, 1, true)
end

describe("set_input_shape", function()
  local function reshape(source, shape)
    return run(passes.set_input_shape, source, { input = "x", shape = shape })
  end

  it("reads the usual spellings of a shape", function()
    for text, shape in pairs {
      ["5,3"] = { 5, 3 },
      ["[?, 3]"] = { -1, 3 },
      ["(None,3)"] = { -1, 3 },
      ["[]"] = {},
      ["*"] = { unknown_rank = true },
    } do
      assert.same(shape, reshape("x = input()", text):node("x").attr.shape)
    end
    fails("'5x3' is not a shape", passes.set_input_shape, PRODUCT, { input = "x", shape = "5x3" })
  end)

  it("reaches the signature and the functions behind it", function()
    local graph = reshape(reshape(graft.load(MODEL), "1,2"), "7,2")
    local signature = graph:signatures()[1]
    assert.equal("7,2", table.concat(signature.inputs[1].shape, ","))
    assert.equal("7,2", table.concat(signature.outputs[1].shape, ","))
    assert.is_nil(graph:nodes "Relu"().attr._output_shapes)
    assert.same({ { 2, 2 } }, graph:nodes "MatMul"():input(2).node.attr._output_shapes)
  end)

  it("leaves a loop with unknown shapes, and not with none", function()
    local graph = reshape([[
      stop = func({ "float" }, function(_) return scalar(false, "bool") end)
      grow = func({ "float" }, function(a) return ConcatV2 { a, a, 0 } end)
      x = input("float", { 2, 3 })
      loop = While { x, cond = stop, body = grow, output_shapes = { { -1, 3 } } }]], "2,4")
    assert.same({ { unknown_rank = true } }, graph:node("loop").attr.output_shapes)
  end)

  it("declines a shape that a node cannot take", function()
    fails("'product' (MatMul)", passes.set_input_shape, PRODUCT, { input = "x", shape = "2,9" })
  end)

  it("warns when it is told not to check a size that was fixed", function()
    local function warnings(shape)
      local params = { input = "x", shape = shape, check = false }
      return #select(2, run(passes.set_input_shape, 'x = input("float", { -1, 3 })', params))
    end
    assert.same({ 0, 1 }, { warnings "4,3", warnings "4,5" })
  end)

  it("takes only placeholders", function()
    fails("not a placeholder", passes.set_input_shape, PRODUCT, { input = "product", shape = "1" })
  end)
end)

describe("set_input_shape, with another batch size,", function()
  local ROW = 'x = input("float", { 1, 2, 2 }) '
  local ROWS = { { { 1, 2 }, { 3, 4 } }, { { 5, 6 }, { 7, 9 } }, { { 0, 1 }, { 0, 2 } } }

  local function result(source, shape, inputs)
    local graph = run(passes.set_input_shape, source, { input = "x", shape = shape or "-1,2,2" })
    return graph:eval("y", { inputs = inputs or { x = ROWS } }):to_table(), graph
  end

  local function declines(reason, source, shape)
    fails(reason, passes.set_input_shape, source, { input = "x", shape = shape or "-1,2,2" })
  end

  it("changes the 1 that is the batch, and no other", function()
    local y, graph = result(ROW .. "y = Max { Reshape { x, { 1, 1, -1 } }, 2 }")
    assert.same({ { 4 }, { 9 }, { 2 } }, y)
    assert.same({ -1, 1, 4 }, graph:nodes "Reshape"():input(2).constant:to_table())
  end)

  it("follows the batch to another axis, and through one that it shares", function()
    local y = result(ROW .. [[
      merged = Reshape { Transpose { x, { 1, 0, 2 } }, { 2, 2 } }
      y = Sum { Reshape { Neg { merged }, { 2, 1, 2 } }, { 0, 2 } }]])
    assert.same({ -10, -27, -3 }, y)
  end)

  it("leaves a constant that another node shares as it is", function()
    local y = result(ROW .. [[
      sizes = constant(tensor({ 1, 4 }, "int32"))
      y = Sum { Mul { Reshape { x, sizes }, Reshape { { 1.0, 0, 0, 1 }, sizes } }, 1 }]])
    assert.same({ 5, 14, 2 }, y)
  end)

  it("repeats a constant row that is joined to the batch", function()
    local y = result(ROW .. "y = Sum { ConcatV2 { tensor { { { 9.0, 1 } } }, x, 1 }, { 1, 2 } }")
    assert.same({ 20, 37, 13 }, y)
  end)

  it("changes broadcasts and slices", function()
    local y = result(ROW .. [[
      corner = StridedSlice { x, { 0, 1, 1 }, { 1, 2, 2 }, { 1, 1, 1 } }
      column = BroadcastTo { corner, { 1, 3, 1 } }
      y = Sum { Slice { column, { 0, 0, 0 }, { 1, 2, 1 } }, { 1, 2 } }]])
    assert.same({ 8, 18, 4 }, y)
  end)

  it("shrinks a batch", function()
    local source = [[x = input("float", { 3, 2, 2 })
      y = AddV2 { Reshape { x, { 3, 4 } }, Fill { { 3, 4 }, 1.0 } }]]
    assert.same({ { 2, 3, 4, 5 } }, (result(source, "1,2,2", { x = { ROWS[1] } })))
  end)

  it("takes along the other inputs of the batch, but not one that only has its size", function()
    local source = ROW .. [[m = input("float", { 1, 1 })
      y = Max { ConcatV2 { Max { x, 1 }, m, 1 }, 1 }]]
    local y = result(source, nil, { x = ROWS, m = { { 8 }, { 0 }, { 3 } } })
    assert.same({ 8, 9, 3 }, y)
    source = 'x = input("float", { 2, 2 }) m = input("float", { 2 }) y = Mul { x, m }'
    local _, graph = result(source, "3,2", { x = { { 1, 2 }, { 3, 4 }, { 5, 6 } }, m = { 1, 2 } })
    assert.same({ 2 }, graph:node("m").attr.shape)
  end)

  it("declines when the rows would mix, and names what holds the size", function()
    declines("the old size is held by node 'flat'", ROW .. [[
      flat = Reshape { x, { 4 } } y = Softmax { flat }]])
    declines("output 'y'", ROW .. "y = Mean { x, 0 }")
    declines("output 'zeros'", ROW .. "y = Neg { x } zeros = Fill { { 1, 2 }, 0.0 }")
    declines("'y' (Squeeze)", ROW .. "y = Squeeze { x }")
  end)

  it("declines when each row has a constant of its own", function()
    local source = 'x = input("float", { 2, 1 }) y = Mul { x, tensor { { 1.0 }, { 2 } } }'
    declines("other values for each place", source, "4,1")
  end)

  it("keeps a function right for a caller that passes rows of its own", function()
    local y = result([[x = input("float", { 2, 1 })
      join = func({ "float", "float" }, function(a, b) return ConcatV2 { a, b, 1 } end)
      local function joined(b) return PartitionedCall { x, b, f = join, Tout = { "float" } } end
      y = Sub { joined(Neg { x }), joined(Fill { { 2, 1 }, 1.0 }) }]], "3,1",
      { x = { { 1 }, { 2 }, { 3 } } })
    assert.same({ { 0, -2 }, { 0, -3 }, { 0, -4 } }, y)
  end)

  it("declines what it cannot run", function()
    declines("cannot be checked: node 'y'", ROW .. "y = MatrixInverse { x }")
  end)

  it("looks into both branches", function()
    local source = ROW .. [[
      largest = func({ "float" }, function(a) return Max { Reshape { a, { 1, 4 } }, 1 } end)
      least = func({ "float" }, function(a) return Min { Reshape { a, { 1, 4 } }, 1 } end)
      flag = %s
      y = StatelessIf { flag, x, then_branch = largest, else_branch = least, Tout = { "float" } }]]
    for flag, y in pairs { [true] = { 4, 9, 2 }, [false] = { 1, 5, 0 } } do
      assert.same(y, (result(source:format 'input("bool", {})', nil, { x = ROWS, flag = flag })))
    end
    declines("in a branch that no sample takes", source:format 'scalar(true, "bool")')
  end)

  it("changes another axis only if no constant holds it", function()
    local row = { x = { { { 1, 2 }, { 3, 4 }, { 5, 6 } } } }
    assert.same({ { 9, 12 } }, (result(ROW .. "y = Sum { x, 1 }", "1,3,2", row)))
    declines("(ResizeBilinear)", [[x = input("float", { 1, 2, 2, 1 })
      y = ResizeBilinear { x, { 4, 4 } }]], "1,3,3,1")
    declines("(Reshape)", ROW .. "y = Softmax { Reshape { x, { -1, 4 } } }", "1,4,2")
  end)
end)
