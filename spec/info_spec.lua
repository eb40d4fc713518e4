local Workbench = require "spec.support.workbench"
local text = require "spec.support.graph_text"
local node, placeholder, FLOAT = text.node, text.placeholder, text.FLOAT

describe("graft info", function()
  local space
  before_each(function() space = Workbench.new() end)
  after_each(function() space:remove() end)

  local function facts(parts)
    space:graph("g.pbtxt", parts)
    return space:json(0, "graft info g.pbtxt").graphs[1]
  end

  local function printed(options)
    return space:expect(0, "graft info g.pbtxt " .. (options or "")).stdout
  end

  local variable = node("v", "VariableV2", {}, { dtype = FLOAT, shape = text.shape { 100, 10 } })

  it("guesses outputs, and leaves out what only sets state up", function()
    local graph = facts {
      placeholder("x", { -1, 100 }),
      variable,
      node("read", "Identity", { "v" }),
      node("set", "Assign", { "v", "x" }),
      node("init", "NoOp", { "^set" }, {}),
      text.ints("spare", 1),
      node("y", "MatMul", { "x", "v" }),
    }
    local x = { name = "x", op = "Placeholder", index = 0, dtype = "float", shape = { -1, 100 } }
    assert.same({ x }, graph.inputs)
    assert.same({ { name = "y", op = "MatMul", index = 0, dtype = "float", shape = { -1, 10 } } },
      graph.outputs)
    assert.is_true(graph.outputs_are_guessed)
  end)

  it("takes the outputs from the signatures", function()
    space:write("g.pbtxt", ([[meta_info_def { tags: "serve" tensorflow_version: "2.1" }
      graph_def { %s }
      signature_def { key: "s" value {
        inputs { key: "in" value { name: "x:0" dtype: DT_FLOAT tensor_shape { dim { size: 2 } } } }
        outputs { key: "out" value { name: "n1:0" dtype: DT_FLOAT } } } }
    ]]):format(text.graph(Workbench.chain(2, function(i) return "n" .. i end))))
    assert.matches([[
g.pbtxt: MetaGraph, as text
3 nodes; tagged serve; from TensorFlow 2.1; GraphDef version 1000

Inputs
  x  Placeholder  float[2]

Outputs
  n1  Neg  float[2]

Signature s
  input   in   float[2]  x:0
  output  out  float     n1:0
]], printed(), 1, true)
  end)

  it("weighs constants and variables without spelling them out", function()
    local huge = "tensor { dtype: DT_DOUBLE tensor_shape { dim { size: 1099511627776 } } }"
    local weights = facts({
      variable,
      text.ints("three", { 1, 2, 3 }),
      node("huge", "Const", {}, { value = huge }),
      node("broken", "Const", {}, { value = "i: 1" }),
    }).weights
    assert.same({ count = 1, elements = 1000, bytes = 4000 }, weights.variables)
    assert.same({ count = 2, elements = (1 << 40) + 3, bytes = (8 << 40) + 12 }, weights.constants)
    assert.same({ "huge", "v" }, { weights.largest[1].name, weights.largest[2].name })
    assert.matches("constants  8.0 TiB .*\n  variables  3.9 KiB  1,000 elements in 1 tensor\n",
      printed())
  end)

  it("weighs a SavedModel's checkpoint, and only warns of a damaged one", function()
    space:expect(0, 'cp -r "$ROOT"/spec/fixtures/graphs/model m')
    local weights = space:json(0, "graft info m").graphs[1].weights
    assert.is_true(weights.checkpoint.bytes > 0)
    assert.same(weights.variables, weights.checkpoint)
    space:write("m/variables/variables.index", "cut short")
    assert.matches("^graft: warning: .*variables.index", space:expect(0, "graft info m").stderr)
  end)

  it("counts ops in functions too, and lists callers", function()
    local graph = facts {
      placeholder "x",
      text.binary_call("call", "f", { "x", "x" }),
      node("by_name", "f", { "x", "x" }, {}),
      node("odd", "Mystery"),
      text.binary_function("f", "n:z:0", "n", "Sub", { "a", "b" }),
    }
    assert.same({ Placeholder = 1, PartitionedCall = 1, f = 1, Mystery = 1, Sub = 1 }, graph.ops)
    assert.same({ "Mystery" }, graph.unknown_ops)
    assert.same({ { name = "call", op = "PartitionedCall" }, { name = "by_name", op = "f" } },
      graph.functions[1].callers)
    assert.matches([[
  f(float, float) -> (float), 1 node
    called by call
    called by by_name
]], printed(), 1, true)
  end)

  it("shows a pipeline from its sources on, whatever the file's order", function()
    local graph = facts {
      node("zip", "ZipDataset", { "take", "range" }, { N = "i: 2" }),
      node("take", "TakeDataset", { "range", "five" }, {}),
      node("range", "RangeDataset", { "five", "five", "five" }, {}),
      text.ints("five", 5),
    }
    assert.matches([[
Pipeline
  1  RangeDataset        start=5 stop=5 step=5
  2  TakeDataset         count=5
  3  ZipDataset of 2, 1
]], printed(), 1, true)
    local take = graph.stages[2]
    assert.same({ "take", { "range" }, { count = "5" } }, { take.name, take.inputs, take.settings })
  end)

  it("shortens long lists unless told not to", function()
    local parts = {}
    for i = 1, 40 do
      parts[i] = placeholder("x" .. i)
    end
    assert.equal(40, #facts(parts).inputs)
    assert.matches("x30 [^\n]*\n  and 10 more", printed())
    assert.matches("x40 ", printed "--top 0")
  end)

  it("takes an empty graph, and one with missing inputs and cycles", function()
    assert.equal(0, facts({}).nodes)
    assert.equal(3, facts({
      node("a", "Neg", { "b" }),
      node("b", "TakeDataset", { "a", "gone" }),
      node("c", "Neg", { "lost" }),
    }).nodes)
    assert.matches("TakeDataset", printed())
  end)

  it("keeps awkward names as text", function()
    space:write("g.pbtxt", Workbench.AWKWARD)
    assert.is_nil(printed():find "\27")
    assert.matches([[a"]; x [\n\x1b[31m]], printed(), 1, true)
    assert.equal('a"]; x [\n\27[31m', space:json(0, "graft info g.pbtxt").graphs[1].inputs[1].name)
  end)
end)
