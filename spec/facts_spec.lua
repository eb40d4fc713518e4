-- The table of facts, and what an op without a row counts as.
local graft = require "graft"
local raises = require "spec.support.raises"
local shell = require "spec.support.shell"
local text = require "spec.support.graph_text"
local json = require "dkjson"

local known = {}
for _, op in ipairs(json.decode(shell.graft("ops", "--json").stdout).ops) do
  known[op.name] = op
end

local function load(...)
  return graft.parse(text.graph { text.placeholder("x", { 2, 3 }), ... })
end

describe("the table of facts", function()
  it("has a row for every kernel and shape function", function()
    local table_text, unnamed, count = shell.read "src/ops/facts.inc", {}, 0
    local definitions = shell.sh "cat $(find src/shapes src/eval -name '*.c')"
    for _, kind in ipairs {
      { "\nconst Kernel kernel_([%w_]+) =", ", +%s%%)" },
      { "\nOPERATOR%(([%w_]+),", ", +%s%%)" },
      { "\nvoid infer_([%w_]+)%(ShapeContext", ", +%s, +[%%w_]+%%)" },
    } do
      for name in definitions.stdout:gmatch(kind[1]) do
        count = count + 1
        if name ~= "declared" and not table_text:find(kind[2]:format(name)) then
          unnamed[#unnamed + 1] = name
        end
      end
    end
    assert.is_true(count > 200)
    assert.same({}, unnamed)
  end)

  it("teaches an op in the two lines that the manual shows, and in no others", function()
    local page = shell.read "docs/architecture.md"
    local row, kernel = page:match "(FACT%b()).-(const Kernel .-;)"
    assert.truthy(shell.read("src/ops/facts.inc"):gsub(" +", " "):find(row, 1, true))
    assert.truthy(shell.read("src/eval/kernels/unary.c"):find(kernel, 1, true))
    local search = "grep -rlw %s src lua rules --exclude='*.inc' || true"
    assert.equal("", shell.sh(search:format(row:match "%((%w+)")).stdout)
  end)

  it("knows the effects that TensorFlow's flag misses", function()
    for op, effect in pairs {
      Abort = "writes_state",
      ApplyAdam = "writes_state",
      Assign = "writes_state",
      FractionalMaxPool = "random",
      InplaceAdd = "writes_state",
      PyFuncStateless = "unknown",
      ReadFile = "reads_files",
      RefSwitch = "reads_state",
      TPUReplicateMetadata = "marks",
    } do
      assert.same({ op, effect, false }, { op, known[op].effect, known[op].stateful })
    end
  end)

  it("calls no op pure that takes a reference", function()
    for name, op in pairs(known) do
      local takes_reference = table.concat(op.inputs):find "Ref%(" ~= nil
      assert(not (takes_reference and op.effect == "pure"), name)
    end
  end)

  it("judges one of TensorFlow's ops without a row by its signature", function()
    assert.equal("pure", known.BesselI0.effect)
    assert.equal("writes_state", known.QueueDequeue.effect)
    assert.equal("writes_state", known.InfeedEnqueuePrelinearizedBuffer.effect)
  end)

  it("lists the ops with a trait", function()
    assert.same({ "DeepCopy", "Snapshot" }, graft.ops_with "copies")
    raises("no trait 'forward'; did you mean 'forwards'", function()
      graft.ops_with "forward"
    end)
  end)

  it("counts a use of a reference variable as a read", function()
    local variable = text.node("v", "VariableV2", {}, { dtype = text.FLOAT, shape = text.shape {} })
    local g = load(variable, text.node("a", "Neg", { "v" }), text.node("b", "Neg", { "x" }))
    assert.same({ "reads_state", false }, { g:node("a").effect, g:node("a").pure })
    assert.same({ "pure", true }, { g:node("b").effect, g:node("b").pure })
    assert.is_true(g:has_trait "variable")
    assert.is_false(g:has_trait("loop", "switch"))
  end)
end)

describe("a custom op", function()
  local function declare(name, facts)
    graft.declare_op(name) {
      inputs = { "x: T" },
      outputs = { "y: T" },
      attrs = { "T: type" },
      facts = facts,
    }
    return load(text.node("y", name, { "x" })):node "y"
  end

  it("may do anything until its facts are given", function()
    local node = declare "Unexplained"
    assert.same({ "unknown", true }, { node.effect, node.has_effects })
    graft.declare_facts("Unexplained", { "pure" })
    assert.same({ "pure", false }, { node.effect, node.has_effects })
  end)

  it("gets its shape from being elementwise", function()
    local node = declare("Mish", { "pure", "elementwise" })
    assert.same({ 2, 3 }, { table.unpack(node.shape) })
    assert.is_true(node:has_trait "elementwise")
  end)

  it("is not pure when it works in place", function()
    assert.equal("writes_state", declare("Scribble", { "pure", "in_place" }).effect)
  end)

  it("cannot take a misspelt fact, a structural trait or a built-in op's place", function()
    raises("did you mean 'elementwise'", function()
      graft.declare_facts("Odd", { "elementwize" })
    end)
    raises("'switch' is no effect or trait", function()
      graft.declare_op "Odd" { facts = { "switch" } }
    end)
    raises("facts about 'Assign' are built in", function()
      graft.declare_facts("Assign", { "pure" })
    end)
  end)
end)
