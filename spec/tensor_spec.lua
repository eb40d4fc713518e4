local graft = require "graft"
local tensor = graft.tensor

local function fails(text, work)
  local has_returned, message = pcall(work)
  assert.is_false(has_returned)
  assert.matches(text, tostring(message), 1, true)
end

describe("a tensor", function()
  local matrix = tensor({ { 1, 2, 3 }, { 4, 5, 6 } }, "float")

  it("takes the dtype that tf.constant would", function()
    assert.equal("int32", tensor({ 1, 2 }).dtype)
    assert.equal("int64", tensor({ 1, 1 << 40 }).dtype)
    assert.equal("float", tensor({ 1, 2.5 }).dtype)
    assert.equal("bool", tensor(true).dtype)
    assert.equal("string", tensor({ "a", "b\0" }).dtype)
  end)

  it("of one element has an order", function()
    assert.is_true(tensor(2) > 1 and tensor { 2.5 } <= tensor(2.5) and 2 >= tensor(2))
    assert.is_false(tensor(2) < 2 or tensor(0 / 0) <= 1)
    fails("only a tensor of one element", function() return matrix < 1 end)
  end)

  it("gives a Const its dtype, and a scalar its value", function()
    local graph = require("graft.testing").graph "x = input 'double'"
    assert.equal("int64", graph:add(graft.op.Const { value = tensor(1, "int64") }).attr.dtype)
    local product = graph:add(graft.op.Mul { graph:node "x", graft.scalar(1 / tensor(4.0)) })
    assert.equal(tensor(0.25, "double"), product:input(2).constant)
  end)

  it("is filled or reshaped to a shape", function()
    assert.same({ { 7, 7 }, { 7, 7 } }, tensor(7, "int64", { 2, 2 }):to_table())
    assert.same({ { 1 }, { 2 } }, tensor({ 1, 2 }, nil, { 2, 1 }):to_table())
    assert.equal(1 << 40, tensor(0, "float", { 1 << 20, 1 << 20 }).size)
  end)

  it("tells its shape and elements", function()
    assert.same({ { 2, 3 }, 2, 6 }, { matrix.shape, matrix.rank, matrix.size })
    assert.equal(4, matrix:item(2, 1))
    assert.same({ 1, 2, 3, 4, 5, 6 }, matrix:values())
    assert.equal("b\0", tensor({ "a", "b\0" }):item(2))
    assert.equal("float[2,3] {1, 2, 3, 4, 5, 6}", tostring(matrix))
  end)

  it("broadcasts, and lends its dtype to plain operands", function()
    assert.same({ { 10, 40, 90 }, { 40, 100, 180 } }, (matrix * { 10, 20, 30 }):to_table())
    assert.same({ { 0, 1, 2 }, { 0, 1, 2 } }, (matrix - { { 1 }, { 4 } }):to_table())
    assert.equal(tensor({ 0.5, 0.25 }, "half"), 1 / tensor({ 2, 4 }, "half"))
    assert.same({ -4, 1 }, { (tensor(-7) // 2):item(), (tensor(-7) % 2):item() })
    assert.same({ -1, -8 }, (-(tensor { 1, 2 } ^ 3)):values())
  end)

  it("is reshaped, transposed and cast", function()
    assert.same({ 3, 2 }, matrix:reshape({ -1, 2 }).shape)
    assert.same({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, matrix:transpose():to_table())
    assert.same({ 3, 1, 2 }, matrix:reshape({ 1, 2, 3 }):transpose({ 2, 0, 1 }).shape)
    assert.equal(tensor({ 1, -1 }, "int8"), tensor({ 1.9, -1.9 }):cast "int8")
    assert.equal(2048, tensor(2049):cast("half"):item())
  end)

  it("is reduced", function()
    assert.equal(21, matrix:sum():item())
    assert.same({ 2, 5 }, matrix:mean(-1):values())
    assert.same({ 4, 5, 6 }, matrix:max({ 0 }):values())
    assert.is_true(matrix:greater(5):any():item())
    assert.is_false((matrix / { 1, 0, 1 }):is_finite():all():item())
  end)

  it("equals another only in dtype, shape and bits", function()
    assert.equal(tensor { 2, 2 }, tensor(2, nil, { 2 }))
    assert.not_equal(tensor(0.0), -tensor(0.0))
    assert.not_equal(tensor(1), tensor(1, "int64"))
    assert.not_equal(tensor(1), tensor { 1 })
  end)

  it("goes through TensorFlow's ops", function()
    local top, bottom = graft.compute("Unpack", { matrix, num = 2 })
    assert.same({ 4, 5, 6, 1, 2, 3 }, graft.compute("ConcatV2", { bottom, top, 0 }):values())
    local product = graft.compute("MatMul", { matrix, matrix, transpose_b = true })
    assert.same({ { 14, 32 }, { 32, 77 } }, product:to_table())
  end)

  it("outlives the tensor whose elements it shares", function()
    local view = (tensor(1.5, nil, { 100, 100 }) + tensor(0.0, nil, { 100 })):reshape { -1 }
    collectgarbage()
    assert.equal(15000, view:sum():item())
  end)

  for text, work in pairs {
    ["same length"] = function()
      return tensor { { 1, 2 }, { 3 } }
    end,
    ["300 is not a value of type uint8"] = function()
      return tensor(300, "uint8")
    end,
    ["[2,3] and [2]"] = function()
      return matrix + { 1, 2 }
    end,
    ["float and int32"] = function()
      return matrix + tensor(1)
    end,
    ["by zero"] = function()
      return tensor(1) // 0
    end,
    ["not between 1 and 2"] = function()
      return matrix:item(0, 1)
    end,
    ["did you mean 'reshape'"] = function()
      return matrix:reshap { 6 }
    end,
    ["cannot compute 'RandomUniform'"] = function()
      return graft.compute("RandomUniform", { { 2 } })
    end,
  } do
    it("reports: " .. text, function()
      fails(text, work)
    end)
  end
end)

describe("the manual's rule", function()
  local shell, testing = require "spec.support.shell", require "graft.testing"

  local function listing(page)
    return shell.read(page):match "```lua\n(.-)```"
  end

  it("moves a negation into the weights", function()
    assert.same_graph(
      "return MatMul { input(), tensor { { -1.0, 2.0 } } }",
      (testing.run(
        assert(load(listing "docs/tensors.md"))(),
        "return Neg { MatMul { input(), tensor { { 1.0, -2.0 } } } }"
      ))
    )
  end)

  it("for GELU is the example that is run in TensorFlow", function()
    assert.matches(listing "docs/folding.md", shell.read "docs/examples/tanh_gelu.lua", 1, true)
  end)
end)
