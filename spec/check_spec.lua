local Workspace = require "spec.support.workspace"
local text = require "spec.support.graph_text"
local node, placeholder, FLOAT = text.node, text.placeholder, text.FLOAT

describe("graft check", function()
  local space
  before_each(function()
    space = Workspace.new()
  end)
  after_each(function()
    space:remove()
  end)

  local function check(status, parts, options)
    space:write("g.pbtxt", text.graph(parts))
    return space:expect(status, "graft check g.pbtxt " .. (options or "")).stdout
  end

  -- "kind node" for each finding.
  local function findings(status, parts)
    local found = {}
    for kind, name in check(status, parts, "--json"):gmatch '"kind":"(.-)".-"node":"(.-)"' do
      found[#found + 1] = kind .. " " .. name
    end
    return found
  end

  it("passes a sound graph", function()
    assert.equal("in.pbtxt: 0 errors, 0 warnings\n", space:expect(0, "graft check in.pbtxt").stdout)
  end)

  it("prints the manual's example", function()
    space:write(
      "broken.pbtxt",
      text.graph {
        placeholder("a", { 2, 3 }),
        placeholder("b", { 4, 5 }),
        node("product", "MatMul", { "a", "b" }),
        node("y", "Relu", { "prodcut" }),
        node("z", "Sofmax", { "y" }),
      }
    )
    local printed = space:expect(1, "graft check broken.pbtxt").stdout
    assert.truthy(space:sh("cat $ROOT/docs/check.md").stdout:find(printed, 1, true), printed)
  end)

  it("reports every fault in one run", function()
    local wrong_constant = { dtype = FLOAT, value = "tensor { dtype: DT_INT32 }" }
    local short_constant =
      { dtype = FLOAT, value = "tensor { dtype: DT_FLOAT tensor_content: 'ab' }" }
    assert.same(
      {
        "duplicate_name x",
        "invalid_name a b",
        "missing_input port",
        "input_count lonely",
        "input_type typed",
        "input_order ordered",
        "missing_attr bare",
        "attr_value format",
        "unknown_attr extra",
        "constant mistyped",
        "constant short",
        "colocation placed",
        "removed_op old",
        "missing_function call",
        "shape sum",
        "cycle loop",
      },
      findings(1, {
        placeholder("x", { 2, 3 }),
        placeholder("x", { 2, 3 }),
        placeholder("a b", { 3 }),
        text.ints("n", 1),
        node("port", "Neg", { "x:1" }),
        node("lonely", "MatMul", { "x" }),
        node("typed", "Neg", { "n" }),
        node("ordered", "Neg", { "^n", "x" }),
        node("bare", "Neg", { "x" }, {}),
        node("format", "BiasAdd", { "x", "a b" }, { T = FLOAT, data_format = "s: 'WHCN'" }),
        node("extra", "Neg", { "x" }, { T = FLOAT, colour = "i: 1", _private = "i: 1" }),
        node("mistyped", "Const", {}, wrong_constant),
        node("short", "Const", {}, short_constant),
        node(
          "placed",
          "Neg",
          { "x" },
          { T = FLOAT, _class = "list { s: ['loc:@x', 'loc:@gone'] }" }
        ),
        node("old", "BatchCholesky", { "x" }),
        text.binary_call("call", "absent", { "x", "x" }),
        placeholder("z", { 4 }),
        node("sum", "AddV2", { "x", "z" }),
        node("after", "MatMul", { "sum", "x" }),
        node("loop", "Neg", { "loop" }),
      })
    )
  end)

  it("warns once of an unknown op, and fails for it only when asked", function()
    local parts = { node("a", "Mine"), node("b", "Mine") }
    assert.matches("is unknown, here and in 1 more.*0 errors, 1 warning\n", check(0, parts))
    check(1, parts, "--fail-on-warning")
  end)

  it("takes a custom op for no slip", function()
    assert.not_matches("did you mean", check(0, { node("a", "GeOp"), node("b", "HcomBroadcast") }))
  end)

  it("names the function of a faulty node", function()
    local parts = { text.binary_function("f", "n:y:0", "n", "Neg", { "c" }) }
    assert.matches("node 'n' (Neg) in function 'f': its input 'c'", check(1, parts), 1, true)
    assert.matches('"function":"f","node":"n"', check(1, parts, "--json"), 1, true)
  end)

  it("blames the call whose shapes its function cannot take", function()
    local parts = {
      placeholder("x", { 2, 3 }),
      placeholder("w", { 3, 3 }),
      text.binary_call("good", "f", { "x", "w" }),
      text.binary_call("bad", "f", { "w", "x" }),
      text.binary_function("f", "m:product:0", "m", "MatMul", { "a", "b" }),
    }
    assert.same({ "shape bad" }, findings(1, parts))
    assert.matches("do not suit node 'm' (MatMul) in function 'f'", check(1, parts), 1, true)
  end)

  it("finds a signature that names nothing", function()
    space:write(
      "m.meta.pbtxt",
      ([[graph_def { %s }
      signature_def { key: "serve" value { outputs { key: "y" value { name: "gone:0" } } } }
    ]]):format(placeholder("x", { 1 }))
    )
    local printed = space:expect(1, "graft check m.meta.pbtxt").stdout
    assert.matches("output 'y' of signature 'serve' is 'gone:0'", printed, 1, true)
  end)

  it("shows a name's control characters as escapes", function()
    local printed = check(1, { 'node { name: "a\\033[2J" op: "NoOp" }' })
    assert.matches("'a\\x1b[2J'", printed, 1, true)
  end)
end)
