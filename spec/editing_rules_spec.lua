local graft = require "graft"
local testing = require "graft.testing"
local shell = require "spec.support.shell"

local passes, run = graft.passes, testing.run
local MODEL = "spec/fixtures/graphs/model"
local PRODUCT = 'x = input("float", { 2, 3 }) product = MatMul { x, input("float", { 3, 4 }) } '

local function fails(reason, step, source, params)
  assert.error_matches(function()
    run(step, source, params)
  end, reason, 1, true)
end

describe("devices", function()
  local PLACED = PRODUCT .. 'x.device = "/cpu:0" '

  it("are set on the chosen nodes", function()
    local graph = run(passes.set_device, PLACED, { device = "/device:GPU:0", overwrite = false })
    local x, product = graph:node "x", graph:node "product"
    assert.same({ "/cpu:0", "/device:GPU:0" }, { x.device, product.device })
    run(passes.clear_devices, graph, { op = { "MatMul" } })
    assert.same({ "/cpu:0", "" }, { x.device, product.device })
  end)

  it("must be spelled as TensorFlow does, and meet a node", function()
    fails("is not a device", passes.set_device, PLACED, { device = "GPU0" })
    fails("no node named z", passes.set_device, PLACED, { device = "/gpu:0", nodes = "z" })
  end)
end)

describe("rename", function()
  it("swaps names, and moves scopes", function()
    local graph = run(passes.rename, PRODUCT, { from = "x,product", to = "product,x" })
    assert.equal("product", graph:node("x"):input(1).name)
    run(passes.rename, graph, { from = "pro*t", to = "old/*" })
    assert.equal("old/duc", graph:node("x"):input(1).name)
  end)

  it("takes signatures along", function()
    local graph = run(passes.rename, graft.load(MODEL), { from = "*_default_x", to = "image" })
    assert.equal("image:0", graph:signatures()[1].inputs[1].name)
  end)

  it("refuses a name that is taken or absent", function()
    fails("'x' is taken", passes.rename, PRODUCT, { from = "product", to = "x" })
    fails("no node named z", passes.rename, PRODUCT, { from = "z", to = "w" })
    fails("`from` has 2 names", passes.rename, PRODUCT, { from = "x,product", to = "w" })
  end)
end)

describe("rename_op", function()
  it("changes the op, where the inputs fit", function()
    local before, after = "return Relu { input() }", "return Elu { input() }"
    assert.rewrites(passes.rename_op, before, after, { from = "Relu", to = "Elu" })
    fails("takes 2 inputs", passes.rename_op, before, { from = "Relu", to = "Mul" })
  end)
end)

describe("attributes", function()
  local function set(name, value, type)
    local params = { name = name, value = value, type = type }
    return run(passes.set_attribute, PRODUCT, params):node("product").attr[name]
  end

  it("are set with the op's type, the one given, or the one that the value suggests", function()
    assert.is_true(set("grad_a", "true"))
    assert.same({ 3, 0.5, "SAME" }, { set("_a", "3"), set("_a", "0.5"), set("_a", "SAME") })
    assert.same({ { 1, 2 }, "3" }, { set("_a", "1, 2", "list(int)"), set("_a", "3", "string") })
    fails("not of type bool", passes.set_attribute, PRODUCT, { name = "grad_a", value = "2" })
    fails("the attribute grad", passes.set_attribute, PRODUCT, { name = "grad", value = "1" })
  end)

  it("are removed, unless the op requires them", function()
    local graph = run(passes.remove_attribute, PRODUCT .. "x.attr._a = 1", { name = "_a" })
    assert.is_nil(graph:node("x").attr._a)
    fails("lacks the attribute 'T'", passes.remove_attribute, PRODUCT, { name = "T" })
  end)

  it("are written out and stripped when they hold their defaults", function()
    local graph = run(passes.add_default_attributes, PRODUCT .. "product.attr.grad_b = true")
    local product = graph:node "product"
    assert.is_true(product:has_attr "transpose_a")
    run(passes.strip_default_attributes, graph)
    assert.same({ false, true }, { product:has_attr "transpose_a", product:has_attr "grad_b" })
  end)
end)

describe("sort_nodes", function()
  it("puts inputs first", function()
    local graph = graft.parse [[
      node { name: "b" op: "NoOp" input: "^a" } node { name: "a" op: "NoOp" }]]
    assert.equal("a", run(passes.sort_nodes, graph):nodes()().name)
  end)
end)

describe("insert_logging", function()
  it("prints each value of the chosen nodes on its way", function()
    assert.rewrites(passes.insert_logging, "a = Relu { input() } return Neg { a }", [[
      a = Relu { input() } return Neg { Print { a, a, message = "at a: ", summarize = 16 } }
    ]], { op = "Relu", message = "at " })
  end)

  it("leaves references alone", function()
    local text = 'v = VariableV2 { dtype = "float", shape = {} } return Assign { v, input() }'
    assert.leaves_alone(passes.insert_logging, text, { nodes = "v" })
  end)
end)

describe("target_runtime", function()
  local OLD = [[
    op { name: "Placeholder"
         attr { name: "dtype" type: "type" } attr { name: "shape" type: "shape" } }
    op { name: "NoOp" }
    op { name: "BatchMatMul"
         attr { name: "T" type: "type" allowed_values { list { type: DT_FLOAT } } }
         attr { name: "adj_x" type: "bool" default_value { b: false } } }]]

  local function target(text)
    return run(passes.target_runtime, text, { ops = OLD })
  end

  it("steps back through versions, and drops what informs or holds its default", function()
    local graph = target [[
      x = input("float", { 2, 3, 3 })
      y = BatchMatMulV3 { x, x, Tout = "float", adj_x = true, adj_y = false, grad_x = true }
      n = DisableCopyOnRead { input "resource" }]]
    assert.equal("{T = float, adj_x = true}", tostring(graph:node("y").attr))
    assert.same({ "BatchMatMul", "NoOp" }, { graph:node("y").op, graph:node("n").op })
  end)

  it("writes out an attribute that had no default then", function()
    assert.is_true(target("x = input()"):node("x"):has_attr "shape")
  end)

  it("drops the check of an assignment's shape only when that shape is known", function()
    local ops = OLD .. 'op { name: "AssignVariableOp" attr { name: "dtype" type: "type" } }'
    local text = "AssignVariableOp { input 'resource', input('float', %s), validate_shape = true }"
    for shape, is_done in pairs { ["{ 2 }"] = true, ["{ -1 }"] = false } do
      local graph = testing.graph("a = " .. text:format(shape))
      assert.equal(is_done, (graph:run(passes.target_runtime, { ops = ops })))
      assert.equal(not is_done, graph:node("a"):has_attr "validate_shape")
    end
  end)

  it("lists all that remains", function()
    local _, reason = testing.graph([[
      x, d = input(), input "double"
      a = BatchMatMulV2 { x, x } b = BatchMatMulV2 { x, x } c = BatchMatMul { d, d, adj_y = true }
    ]]):run(passes.target_runtime, { ops = OLD })
    assert.equal(
      "in that runtime, there is no op BatchMatMulV2 (node a and 1 more); "
        .. "BatchMatMul has no attribute adj_y (node c); "
        .. "BatchMatMul does not take T = double (node c)",
      reason
    )
  end)

  it("refuses a file that is no OpList", function()
    local ops = shell.read(MODEL .. "/variables/variables.index")
    fails("not a list of op definitions", passes.target_runtime, PRODUCT, { ops = ops })
  end)
end)
