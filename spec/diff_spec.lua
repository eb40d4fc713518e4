local Workbench = require "spec.support.workbench"
local text = require "spec.support.graph_text"
local node, placeholder, FLOAT = text.node, text.placeholder, text.FLOAT

describe("graft diff", function()
  local space
  before_each(function() space = Workbench.new() end)
  after_each(function() space:remove() end)

  local function diff(status, before, after)
    space:graph("a.pbtxt", before)
    space:graph("b.pbtxt", after)
    return space:expect(status, "graft diff a.pbtxt b.pbtxt").stdout
  end

  local function floats(name, count, values)
    local tensor = "tensor { dtype: DT_FLOAT tensor_shape { dim { size: %d } } %s }"
    return node(name, "Const", {}, { dtype = FLOAT, value = tensor:format(count, values) })
  end

  local x, z = placeholder "x", placeholder "z"

  it("ignores order, spelling, encoding and defaults", function()
    assert.equal("no differences\n", diff(0, {
      x,
      z,
      floats("c", 2, "float_val: 0"),
      node("y", "MatMul", { "x:0", "c", "^x", "^z" }, { T = FLOAT, transpose_a = "b: false" }),
    }, {
      node("y", "MatMul", { "x", "c", "^z", "^x" }),
      floats("c", 2, [[tensor_content: "\0\0\0\0\0\0\0\0"]]),
      z,
      x,
    }))
    assert.is_true(space:json(0, "graft diff a.pbtxt b.pbtxt").same)
  end)

  it("shows added, removed and changed nodes", function()
    local before = { x, z, node("old", "Neg", { "x" }), node("y", "MatMul", { "old", "z", "^x" }) }
    local attrs = { T = FLOAT, transpose_b = "b: true", _a = "i: 1" }
    local y = node("y", "MatMul", { "new:1", "z", "^z" }, attrs):gsub("op:", 'device: "/cpu:0" op:')
    local after = { x, z, node("new", "Unique", { "x" }), y }
    assert.equal([[
+ new = Unique(x)
- old = Neg(x)
~ y = MatMul
    device added: /cpu:0
    input 1: old -> new:1
    control input removed: ^x
    control input added: ^z
    attr _a added: 1
    attr transpose_b: false -> true

1 node added, 1 removed, 1 changed
]], diff(1, before, after))
    local report = space:json(1, "graft diff a.pbtxt b.pbtxt")
    assert.same({ added = 1, removed = 1, changed = 1 }, report.nodes)
    assert.same({ change = "added", graph = 0, what = "node", name = "new", op = "Unique" },
      report.changes[1])
    assert.same({ what = "input", input = 1, before = "old", after = "new:1" },
      report.changes[3].differences[2])
  end)

  it("sees swapped inputs, and an inserted one as one change", function()
    local function pack(...) return { x, z, node("y", "Pack", { ... }) } end
    assert.matches("input 1: x %-> z\n    input 2: z %-> x\n",
      diff(1, pack("x", "z"), pack("z", "x")))
    assert.matches("Pack\n    input 2 added: x\n\n", diff(1, pack("x", "z"), pack("x", "x", "z")))
  end)

  it("says where long values differ", function()
    local ones = "float_val: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, "
    assert.matches("value: 90 of 100 elements differ; element 10: 1 %-> 2\n",
      diff(1, { floats("c", 100, ones .. "1]") }, { floats("c", 100, ones .. "2]") }))
    local function list(last)
      local value = ("list { i: [1, 2, 3, 4, 5, 6, 7, 8, %d] }"):format(last)
      return { node("n", "NoOp", {}, { _l = value }) }
    end
    assert.matches("attr _l: item 9: 9 %-> 0\n", diff(1, list(9), list(0)))
  end)

  it("looks into functions, and pairs those that were only renumbered", function()
    local function library(name, op, ...)
      return { text.binary_function(name, "n:z:0", "n", op, { ... }) }
    end
    assert.equal([[
~ function f_1 -> f_22
  ~ n = Mul
      op: Sub -> Mul

1 node changed; 1 function changed
]], diff(1, library("f_1", "Sub", "a", "b"), library("f_22", "Mul", "a", "b")))
    assert.matches("^%- function f\n%+ function g\n",
      diff(1, library("f", "Sub", "a", "b"), library("g", "Sub", "a", "b")))

    local plain = library("f", "Sub", "a", "b")
    local swapped = plain[1]:gsub('name: "([ab])"', { a = 'name: "b"', b = 'name: "a"' })
    assert.matches("~ argument a\n      position: 1 %-> 2\n", diff(1, plain, { swapped }))
    local rerouted = plain[1]:gsub('"n:z:0"', '"a"')
    assert.matches("~ result out\n      input 1: n:z:0 %-> a\n", diff(1, plain, { rerouted }))
  end)

  it("pairs nodes that share a name in their order", function()
    local twins = { x, node("x", "NoOp"), node("y", "Neg", { "nowhere" }) }
    diff(0, twins, twins)
    assert.matches("^%- x = NoOp\n", diff(1, twins, { twins[1], twins[3] }))
  end)

  it("compares what surrounds the graph when both files have it", function()
    local function meta(name, output, kept)
      space:write(name, ([[graph_def { %s }
        signature_def { key: "s" value { outputs { key: "o" value { name: %q dtype: DT_FLOAT } } } }
        collection_def { key: "c" value { node_list { value: %q } } }
      ]]):format(text.graph { x, z }, output, kept))
    end
    meta("a.meta.pbtxt", "x:0", "x")
    meta("b.meta.pbtxt", "z:0", "z")
    assert.equal([[
~ signature s output o: x:0 float? -> z:0 float?
~ collection c: the contents differ

2 other differences
]], space:expect(1, "graft diff a.meta.pbtxt b.meta.pbtxt").stdout)
    space:graph("plain.pbtxt", { x, z })
    space:expect(0, "graft diff a.meta.pbtxt plain.pbtxt")
    space:write("old.pbtxt", x .. z .. "versions { producer: 9 }")
    assert.matches("versions: producer 9, .* %-> producer 1000",
      space:expect(1, "graft diff old.pbtxt plain.pbtxt").stdout)
  end)

  it("compares two SavedModels' variables", function()
    space:expect(0, [[cp -r "$ROOT"/spec/fixtures/graphs/model a && cp -r a b && graft diff a b
      rm b/variables/*
      for file in "$ROOT"/spec/fixtures/checkpoint/model.*; do
        cp "$file" "b/variables/variables.${file##*.}"
      done]])
    local printed = space:expect(1, "graft diff a b").stdout
    assert.matches("%- variable [^\n]* removed: float%[", printed)
    assert.matches("%+ variable [^\n]* added: ", printed)
  end)

  it("compares two SavedModels' asset files", function()
    space:expect(0, "mkdir -p a/assets && echo yes > a/assets/words")
    space:write("a/saved_model.pbtxt", 'meta_graphs { asset_file_def { filename: "words" } }')
    space:expect(0, "cp -r a b && graft diff a b && echo no! > b/assets/words")
    assert.matches("assets/words.*the contents differ", space:expect(1, "graft diff a b").stdout)
  end)

  it("keeps awkward names as text", function()
    space:write("a.pbtxt", Workbench.AWKWARD)
    space:write("b.pbtxt", (Workbench.AWKWARD:gsub("v\\033", "w\\033"):gsub("31m", "32m")))
    local printed = space:expect(1, "graft diff a.pbtxt b.pbtxt").stdout
    assert.is_nil(printed:find "\27")
    assert.equal(7, select(2, printed:gsub("\n", "")))
    assert.equal(3, #space:json(1, "graft diff a.pbtxt b.pbtxt").changes)
  end)

  it("colours only on a terminal, and not under NO_COLOR", function()
    assert.is_nil(diff(1, { x }, { z }):find "\27")
    assert.matches("\27%[31m%- x.*\27%[32m%+ z", space:on_terminal "graft diff a.pbtxt b.pbtxt")
    assert.is_nil(space:on_terminal("NO_COLOR=1 graft diff a.pbtxt b.pbtxt"):find "\27")
  end)
end)
