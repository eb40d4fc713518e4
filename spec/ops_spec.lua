local Workspace = require "spec.support.workspace"
local shell = require "spec.support.shell"
local text = require "spec.support.graph_text"
local node, placeholder, FLOAT = text.node, text.placeholder, text.FLOAT

local MANUAL = shell.read "docs/ops.md"

describe("ops", function()
  local space
  before_each(function()
    space = Workspace.new()
    space:write("repeat.lua", MANUAL:match "```lua\n(.-)```")
  end)
  after_each(function()
    space:remove()
  end)

  local function declare(source)
    space:write("ops.lua", 'local graft = require "graft"\n' .. source)
  end

  -- The shapes of the values, as in "2,-1 nil ".
  local function shapes(parts, names, options)
    space:write("g.pbtxt", text.graph(parts))
    space:step(
      "show.lua",
      ([[
      local shown = {}
      for name in (%q):gmatch "%%S+" do
        local shape = graph:value(name).shape
        shown[#shown + 1] = shape and "[" .. table.concat(shape, ",") .. "]" or "?"
      end
      print("<" .. table.concat(shown, " ") .. ">")]]):format(names)
    )
    local done = space:expect(0, "graft run show.lua g.pbtxt " .. (options or ""))
    return (done.stdout .. done.stderr):match "<(.-)>"
  end

  describe("graft ops", function()
    it("shows an op as the manual does", function()
      assert.equal(
        MANUAL:match "%$ graft ops ConcatV2\n(.-)```",
        space:expect(0, "graft ops ConcatV2").stdout
      )
    end)

    it("lists declared ops among the others, in order", function()
      assert.matches(
        "\nRepeat\nRepeatDataset\n",
        space:expect(0, "graft ops --ops repeat.lua").stdout
      )
    end)

    it("gives flags in JSON", function()
      local json = space:expect(0, "graft ops CollectiveAssignGroupV2 --json").stdout
      assert.matches('"stateful":true.*"communicates":true,"do_not_optimize":false', json)
    end)

    it("suggests a name", function()
      assert.matches("did you mean 'MatMul'", space:expect(2, "graft ops Matmul").stderr)
    end)

    it("loads an OpList, and names the file of a faulty one", function()
      space:write("list.pbtxt", "op { name: 'Mine' output_arg { name: 'y' type: DT_BOOL } }")
      assert.equal(
        "Mine\n  outputs  y: bool\n  facts    unknown\n",
        space:expect(0, "graft ops Mine --ops list.pbtxt").stdout
      )
      space:write("list.pbtxt", "op { name: 'Mine' output_arg { name: 'y' } }")
      assert.matches(
        "list.pbtxt: op 'Mine': output 'y'",
        space:expect(2, "graft ops --ops list.pbtxt").stderr
      )
    end)
  end)

  describe("graft.declare_op", function()
    local REPEATED = { placeholder("x", { 2, -1 }), node("y", "Repeat", { "x" }) }

    it("gives an op its shapes and its objections", function()
      assert.equal("?", shapes(REPEATED, "y"))
      assert.equal("[4,-1]", shapes(REPEATED, "y", "--ops repeat.lua"))
      space:write("g.pbtxt", text.graph { placeholder("x", {}), node("y", "Repeat", { "x" }) })
      assert.matches(
        "a scalar has no rows",
        space:expect(1, "graft check g.pbtxt --ops repeat.lua").stdout
      )
    end)

    it("passes on the elements of integer inputs, and sets several outputs", function()
      declare [[graft.declare_op "Make" {
        inputs = { "sizes: int32" }, outputs = { "a: float", "b: float", "c: float" },
        shape = function(inputs) return inputs[1].as_shape, nil, {} end }]]
      local parts = { text.ints("n", { 7, 8 }), node("m", "Make", { "n" }, {}) }
      assert.equal("[7,8] ? []", shapes(parts, "m m:1 m:2", "--ops ops.lua"))
    end)

    it("gives the constant of an input only when all of it is known", function()
      declare [[graft.declare_op "Make" {
        inputs = { "sizes: int32" }, outputs = { "a: float", "b: float" },
        shape = function(inputs)
          return inputs[1].as_shape, inputs[1].constant and inputs[1].constant:values()
        end }]]
      for sizes, wanted in pairs { [{ 2, 3 }] = "[2,3] [2,3]", [{ -1, 3 }] = "[-1,3] ?" } do
        local parts =
          { placeholder("x", sizes), node("s", "Shape", { "x" }), node("m", "Make", { "s" }, {}) }
        assert.equal(wanted, shapes(parts, "m m:1", "--ops ops.lua"))
      end
    end)

    it("keeps a broken node from its shape function, so that a check goes on", function()
      space:write(
        "g.pbtxt",
        text.graph {
          placeholder("x", { 2 }),
          node("lonely", "Repeat", {}),
          node("odd", "Repeat", { "x" }, { T = FLOAT, times = "s: 'two'" }),
        }
      )
      assert.matches(
        "'lonely'.*'odd'.*2 errors",
        space:expect(1, "graft check g.pbtxt --ops repeat.lua").stdout
      )
    end)

    it("takes effect in the middle of a step, and from within a shape function", function()
      declare [[
        local held
        local function repeat_op(shape)
          graft.declare_op "Repeat" {
            inputs = { "x: T" }, outputs = { "y: T" }, attrs = { "T: type" }, shape = shape }
        end
        return function(graph)
          held = graph:value "y"
          assert(held.shape == nil)
          repeat_op(function() return { 5 } end)
          assert(held.shape[1] == 5)
          repeat_op(function()
            repeat_op(nil)
            assert(not pcall(function() return held.shape end))
          end)
          assert(held.shape == nil)
          assert(held.shape == nil and graph:value("x").shape[1] == 2)
        end]]
      space:write("g.pbtxt", text.graph(REPEATED))
      space:expect(0, "graft run ops.lua g.pbtxt")
    end)

    it("lets the same rule file build the op", function()
      declare [[graft.declare_op "Twice" {
        inputs = { "x: T" }, outputs = { "y: T" }, attrs = { "T: type" } }
        local op = graft.op
        return graft.rule "r" { match = op.Neg { op.Neg { "x" } }, replace = op.Twice { "x" } }]]
      space:expect(0, "graft run ops.lua in.pbtxt -o out.pbtxt")
      assert.matches('op: "Twice"%s*input: "x"%s*attr {%s*key: "T"', space:read "out.pbtxt")
    end)

    for flag, stays in pairs {
      commutative = false,
      stateful = true,
      communicates = true,
      do_not_optimize = true,
    } do
      it((stays and "protects" or "does not protect") .. " an op marked " .. flag, function()
        declare(([[graft.declare_op "Mine" { outputs = { "y: float" }, %s = true,
          facts = { "pure" } }
          local op = graft.op
          return graft.rule "r" { match = op.Mul { "x", op.Mine {} }, replace = "x" }
        ]]):format(flag))
        space:write(
          "g.pbtxt",
          text.graph {
            placeholder("x", {}),
            node("m", "Mine", {}, {}),
            node("y", "Mul", { "x", "m" }),
          }
        )
        space:expect(0, "graft run ops.lua g.pbtxt -o out.pbtxt")
        assert.equal(stays, space:read("out.pbtxt"):find '"Mine"' ~= nil)
      end)
    end

    for source, message in pairs {
      ['"A" { attrs = { "T: {flaot}" } }'] = "op 'A': attribute 'T: {flaot}': 'flaot' is not",
      ['"A" { input = {} }'] = "did you mean 'inputs'",
      ['"A" { inputs = "x: float" }'] = "'inputs' must be a list of strings",
      ['"A" { inputs = { 1 } }'] = "a spec must be a string",
      ['"A" { "x: float" }'] = "specs belong in",
      ['"A" { stateful = 1 }'] = "must be true or false",
      ['"A" { shape = {} }'] = "'shape' must be a function",
      ["{ inputs = {} }"] = "an op's name must be a string",
      ['("A", {})'] = 'write graft.declare_op "Name"',
    } do
      it("refuses " .. source, function()
        declare("graft.declare_op " .. source)
        local done = space:sh "graft ops --ops ops.lua"
        assert.is_true(done.status == 1 or done.status == 2)
        assert.matches("ops.lua:2:", done.stderr, 1, true)
        assert.matches(message, done.stderr, 1, true)
      end)
    end

    for body, message in pairs {
      ['error "oops"'] = "ops.lua:3: oops",
      ["return 3"] = "must be a shape or nil",
      ["return {}, {}"] = "an output that the node lacks",
      ["return { -2 }"] = "size 1 of a shape",
      ["return held:value('x').shape"] = "cannot ask for other values' shapes",
      ["held:node('x').attr._note = 1"] = "cannot edit the graph",
      ["while true do end"] = "time limit",
    } do
      it("stops a shape function that does " .. body, function()
        declare(
          ([[local held
          graft.declare_op "Repeat" { shape = function() %s end,
            inputs = { "x: T" }, outputs = { "y: T" }, attrs = { "T: type" } }
          return function(graph) held = graph; return graph:value("y").shape end]]):format(
            body
          )
        )
        space:write("g.pbtxt", text.graph(REPEATED))
        assert.matches(
          message,
          space:expect(1, "graft run ops.lua g.pbtxt --time-limit 1").stderr,
          1,
          true
        )
      end)
    end
  end)

  describe("value.shape", function()
    it("follows sizes through Shape, StridedSlice, Pack and Reshape", function()
      local INT = "type: DT_INT32"
      assert.equal(
        "[3] [] [-1,20]",
        shapes({
          placeholder("x", { -1, 4, 5 }),
          node("s", "Shape", { "x" }),
          text.ints("zero", { 0 }),
          text.ints("one", { 1 }),
          text.ints("rest", -1),
          node(
            "n",
            "StridedSlice",
            { "s", "zero", "one", "one" },
            { T = INT, Index = INT, shrink_axis_mask = "i: 1" }
          ),
          node("p", "Pack", { "n", "rest" }, { T = INT, N = "i: 2" }),
          node("y", "Reshape", { "x", "p" }),
        }, "s n y")
      )
    end)

    it("gives each call of a function its own answer", function()
      assert.equal(
        "[2,3] [5,3]",
        shapes({
          placeholder("row", { 3 }),
          placeholder("two", { 2, 1 }),
          placeholder("five", { 5, 1 }),
          text.binary_call("a", "f", { "row", "two" }),
          text.binary_call("b", "f", { "row", "five" }),
          text.binary_function("f", "m:z:0", "m", "Mul", { "a", "b" }),
        }, "a b")
      )
    end)

    it("does not take an old graph's empty shape for a scalar's", function()
      assert.equal("[]", shapes({ placeholder("x", {}) }, "x"))
      space:write("g.pbtxt", placeholder("x", {}))
      local done = space:expect(0, "graft run show.lua g.pbtxt")
      assert.matches("<?>", done.stdout .. done.stderr, 1, true)
    end)

    it("does not trust a constant that a signature feeds", function()
      local parts =
        { placeholder("x"), text.ints("n", { 2, 3 }), node("y", "Reshape", { "x", "n" }) }
      assert.equal("[2,3]", shapes(parts, "y"))
      space:write(
        "m.meta.pbtxt",
        ([[graph_def { %s }
        signature_def { key: "s" value { inputs { key: "n" value { name: "n:0" } } } }]]):format(
          text.graph(parts)
        )
      )
      local done = space:expect(0, "graft run show.lua m.meta.pbtxt")
      assert.matches("<?>", done.stdout .. done.stderr, 1, true)
    end)

    it("knows the collectives", function()
      local keys = { T = FLOAT, group_size = "i: 4", group_key = "i: 1", instance_key = "i: 1" }
      keys.shape = text.shape { 9 }
      local reduction = { T = FLOAT, merge_op = "s: 'Add'", final_op = "s: 'Id'" }
      local parts = {
        placeholder("x", { 8, 3 }),
        placeholder("scalar", {}),
        placeholder("fed", {}, "type: DT_INT32"),
        text.ints("n", 4),
        text.ints("sizes", { 6, 7 }),
        node("gather", "CollectiveGather", { "x" }, keys),
        node("recv", "CollectiveBcastRecv", {}, keys),
        node("all", "CollectiveAllToAllV2", { "x", "n", "n", "n" }),
        node("gather2", "CollectiveGatherV2", { "x", "n", "n", "n" }),
        node("open", "CollectiveGatherV2", { "x", "fed", "n", "n" }),
        node("scatter", "CollectiveReduceScatterV2", { "x", "n", "n", "n" }, reduction),
        node("recv2", "CollectiveBcastRecvV2", { "n", "n", "n", "sizes" }),
        node("group", "CollectiveAssignGroupV2", { "sizes", "n", "n" }, {}),
        node("refused", "CollectiveGather", { "scalar" }, keys),
      }
      assert.equal(
        "[32,3] [9] [8,3] [32,3] [-1,3] [2,3] [6,7] [] ?",
        shapes(parts, "gather recv all gather2 open scatter recv2 group:1 refused")
      )
      local printed = space:expect(1, "graft check g.pbtxt").stdout
      assert.matches(
        "^error: node 'refused' %(CollectiveGather%): [^\n]*rank 1[^\n]*\ng.pbtxt: 1 error",
        printed
      )
    end)
  end)

  describe("in a MetaGraph's own list", function()
    local function write_model(name, more)
      local ports = 'input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }'
      local list = ("stripped_op_list { op { name: %q %s %s } }"):format(name, ports, more or "")
      local nodes = text.graph { placeholder("a", { 2, 3 }), node("b", name, { "a" }, {}) }
      space:write("m.meta.pbtxt", ("meta_info_def { %s } graph_def { %s }"):format(list, nodes))
    end

    it("are known", function()
      write_model("Own", 'attr { name: "level" type: "int" default_value { i: 7 } }')
      local result = space:expect(0, "graft run add_default_attributes m.meta.pbtxt -o out.pbtxt")
      assert.is_nil(result.stderr:find "warning")
      assert.matches('key: "level"%s+value {%s+i: 7', space:read "out.pbtxt")
    end)

    for _, case in ipairs {
      { "", nil, "a name starts with a letter" },
      { "Abs Acos", nil, "a name starts with a letter" },
      { "Abs\0", nil, "a name starts with a letter" },
      {
        "Own",
        'attr { name: "level" type: "int" default_value { s: "high" } }',
        "attribute 'level': the default",
      },
      { "Own", 'output_arg { name: "z" type_attr: "T" }', "attribute 'T' is not declared" },
    } do
      local name, more, cause = table.unpack(case, 1, 3)
      it(("are unknown when wrong, as %q is: %s"):format(name, cause), function()
        write_model(name, more)
        local checked = space:expect(name == "" and 1 or 0, "graft check m.meta.pbtxt")
        assert.matches("the op '[^\n]*' is unknown", checked.stdout)
        assert.matches("the file's definition of it is wrong", checked.stderr, 1, true)
        assert.matches(cause, checked.stderr, 1, true)
        space:expect(0, "graft run add_default_attributes m.meta.pbtxt -o out.pbtxt")
        assert.is_nil(space:read("out.pbtxt"):find "level")
      end)
    end
  end)
end)
