-- A run verifies each firing of a user's rule, and `graft verify` tests rules without a model.
local graft = require "graft"
local testing = require "graft.testing"
local json = require "dkjson"
local Workspace = require "spec.support.workspace"
local samples = require "spec.support.sample_rules"

local function weights(...)
  local shape, values, count = { ... }, {}, 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  for i = 1, count do
    values[i] = math.sin(i * i)
  end
  return graft.tensor(values, "float", shape)
end

local function graph_of(text)
  return testing.graph(text .. " return y", { weights = weights })
end

local function rule(match, replace, options)
  local scope = setmetatable({}, {
    __index = function(_, name)
      return name:find "^%u" and graft.op[name] or graft[name]
    end,
  })
  local text = ("return { match = %s, replace = %s, %s }"):format(match, replace, options or "")
  return graft.rule "sample"(assert(load(text, "=sample", "t", scope))())
end

-- The rule's note, or "" when it has none; or else nil and the error.
local function outcome(step, graph, options)
  graph = type(graph) == "string" and graph_of(graph) or graph
  local before = graph:serialize()
  local has_run, result, diagnostics = pcall(testing.run, step, graph, nil, options)
  assert.equal(has_run, graph:serialize() ~= before)
  if not has_run then
    return nil, result
  end
  assert.is_true(#diagnostics <= 1)
  return diagnostics[1] and diagnostics[1].text or ""
end

local ROWS = "x = input('float', { -1, 5 }) "

describe("a firing", function()
  for _, sample in ipairs(samples) do
    it(("is %s: %s for %s"):format(sample.here, sample.replace, sample.match), function()
      local note, failure = outcome(rule(sample.match, sample.replace), sample.graph)
      if sample.here == "wrong" then
        assert.matches("rule 'sample' at .*the replacement %a+ a?.*\n  original: ", failure or note)
      else
        assert.is_nil(failure)
        assert.is_nil(note:find "not verified")
        assert.equal(sample.here == "upstream", note:find "upstream" ~= nil)
      end
    end)
  end

  it("that only rounds otherwise has no note", function()
    local square = rule("Mul { 'x', 'x' }", "Square { 'x' }")
    assert.equal("", outcome(square, ROWS .. "y = Mul { x, x }"))
  end)

  it("that is close has a note with its error", function()
    local note = outcome(rule("Tanh { 'x' }", "Mul { Sin { Atan { Sinh { 'x' } } }, 1.002 }"),
      ROWS .. "y = Tanh { Tanh { x } }")
    assert.matches("off by up to 0%.20%d%% of their size", note)
  end)

  it("that is the odd one among many is found", function()
    local text = ROWS .. "local v = x for i = 1, 60 do "
      .. "v = Sin { Minimum { Tanh { v }, i == 41 and 0.05 or 3 } } end y = v"
    local _, failure = outcome(rule("Minimum { Tanh({}):as 't', '_' }", "'t'"), text)
    assert.matches("Minimum_40", failure)
  end)

  it("is confirmed far upstream, and on the whole way there", function()
    local text = ROWS .. "local v = %s { x } for i = 1, 100 do v = Snapshot { v } end y = Abs { v }"
    local drop = rule("Abs { 'x' }", "'x'")
    assert.matches("upstream", outcome(drop, text:format "Relu"))
    assert.is_nil((outcome(drop, text:format "Elu")))
  end)

  it("in a function is confirmed from its callers", function()
    local text = ROWS
      .. "f = func({ 'float' }, function(a) return Neg { Abs { a } } end) "
      .. "y = PartitionedCall { %s { x }, f = f, Tout = { 'float' } }"
    local drop = rule("Abs { 'x' }", "'x'")
    assert.matches("upstream", outcome(drop, text:format "Exp"))
    assert.is_nil((outcome(drop, text:format "Sin")))
  end)

  it("is confirmed with the weights of a model, but not with its state", function()
    local wrap = graft.rule "wrap" {
      match = graft.op.ReadVariableOp,
      where = function(m)
        return m.root.dtype == "float"
      end,
      insert_after = function(m)
        return graft.op.Abs { m.root }
      end,
    }
    local function with_all(fixture, number)
      local graph = graft.load("spec/fixtures/graphs/" .. fixture)
      for _, variable in ipairs(graph:variables()) do
        if variable.value.dtype == "float" then
          variable.value = variable.value * 0 + number
        end
      end
      graph:run(wrap)
      return outcome(rule("Abs { 'x' }", "'x'"), graph)
    end
    assert.matches("upstream", with_all("model", 3))
    assert.is_nil((with_all("model", -3)))
    assert.is_nil((with_all("streaming", 3)))
  end)

  it("is refuted behind an op that cannot be run", function()
    local text = "y = Relu { Cast { DecodePng { input('string', {}) }, DstT = 'float' } }"
    assert.is_nil((outcome(rule("Relu { 'x' }", "Sign { 'x' }"), text)))
    assert.matches("upstream", outcome(rule("Relu { 'x' }", "'x'"), text))
  end)

  it("checks every output and every root", function()
    local halves = "x = input('float', { 4 }) s = Split { 0, x, num_split = 2 } "
      .. "y = Sub { s, s:output(1) }"
    local function slices(first, second)
      local slice = "Slice { 'x', { %d }, { 2 } }"
      return rule("Split { 0, 'x' }",
        ("{ %s, %s }"):format(slice:format(first), slice:format(second)))
    end
    assert.equal("", outcome(slices(0, 2), halves))
    assert.is_nil((outcome(slices(0, 1), halves)))
    local roots = rule("{ Sin { 'x' }, Cos { 'x' } }", "{ Neg { Sinh { 'x' } }, Cosh { 'x' } }")
    assert.is_nil((outcome(roots, ROWS .. "y = Sub { Sin { x }, Cos { x } }")))
  end)

  it("that raises where the original does not is refuted", function()
    local _, failure = outcome(rule("Neg { 'x' }", "Mul { Reshape { 'x', { 2, 5 } }, -1 }"),
      ROWS .. "y = Neg { x }")
    assert.matches("raises an error that the original does not.*an error in 'Reshape'", failure)
  end)

  for reason, case in pairs {
    ["'RandomShuffle' is random"] = { "Neg { 'x' }", "RandomShuffle { 'x' }" },
    ["'Cholesky' has no kernel"] = { "Neg { 'x' }", "Cholesky { 'x' }" },
  } do
    it("is not verified when " .. reason, function()
      local note = outcome(rule(case[1], case[2]), "y = Neg { input('float', { 3, 3 }) }")
      assert.matches("1 of 1 firing not verified, as .*" .. reason, note)
    end)
  end

  describe("whose function edits the graph itself", function()
    local function editing(match, body, graph)
      return outcome(rule(match, "function(m, body) " .. body .. " end"), graph)
    end

    it("is compared with what the root was", function()
      local graph = ROWS .. "y = Neg { Add { x, 3 } }"
      assert.equal("", editing("Add", "m.root.op = 'AddV2'", graph))
      assert.is_nil((editing("Add", "m.root.op = 'Sub'", graph)))
      assert.equal("", editing("Cholesky", "m.root.device = '/cpu:0'", "y = Cholesky { input() }"))
    end)

    it("is followed where it moves the root's consumers", function()
      local move = "body:replace(m.root, body:add(%s { m.x }))"
      local graph = ROWS .. "y = Sin { Mul { x, x } }"
      assert.equal("", editing("Mul { 'x', 'x' }", move:format "Square", graph))
      assert.is_nil((editing("Mul { 'x', 'x' }", move:format "Abs", graph)))
    end)

    it("answers for the other users of the weights that it changes", function()
      local match = "Mul { MatMul { 'x', Const({}):as 'w' }:as 'product', 2 }"
      local fold = "m.w.attr.value = m.w.attr.value * 2 return m.product"
      local graph = ROWS .. "w = Const { value = weights(5, 5) } p = Mul { MatMul { x, w }, 2 } "
      assert.equal("", editing(match, fold, graph .. "y = Tanh { p }"))
      assert.is_nil((editing(match, fold, graph .. "y = MatMul { p, w }")))
    end)
  end)

  it("that cannot be run must still keep the shape", function()
    local _, failure = outcome(rule("Neg { 'x' }", "Sum { RandomShuffle { 'x' }, 0 }"),
      "y = Neg { input('float', { 3, 3 }) }")
    assert.matches("gives another shape\n  original: +%[3,3%]\n  replacement: %[3%]", failure)
  end)

  it("is let through on request", function()
    local graph = ROWS .. "y = Relu { x }"
    assert.equal("", outcome(rule("Relu { 'x' }", "'x'", "changes_values = true"), graph))
    assert.equal("", outcome(rule("Relu { 'x' }", "'x'"), graph, { verify = false }))
  end)
end)

describe("graft.verify", function()
  for _, sample in ipairs(samples) do
    if sample.anywhere then
      local text = ("%s: %s for %s"):format(sample.anywhere, sample.replace, sample.match)
      it("finds that it " .. text, function()
        local result = graft.verify(rule(sample.match, sample.replace))[1]
        assert.equal(sample.anywhere, result.verdict, result.counterexample or result.remark)
        assert.is_true(result.graphs >= (sample.anywhere == "holds" and 20 or 1))
      end)
    end
  end

  it("respects `where`, and calls a rule that never fires untested", function()
    local function verdict(where)
      local negate = rule("MatMul { Neg { 'a' }, 'b' }", "Neg { MatMul { 'a', 'b' } }", where)
      return graft.verify(negate)[1].verdict
    end
    local plain = "not (m.root.attr.transpose_a or m.root.attr.transpose_b)"
    assert.equal("holds", verdict("where = function(m) return " .. plain .. " end"))
    assert.equal("untested", verdict "where = function() return false end")
  end)

  it("backs assert.sound", function()
    assert.sound(rule("Neg { Neg { 'x' } }", "'x'"))
    assert.is_not.sound(rule("Neg { Abs { 'x' } }", "'x'"))
    assert.is_not.sound(rule("Cholesky { 'x' }", "'x'"))
  end)
end)

describe("the command", function()
  local WRONG = [[
    local graft = require "graft"
    local relu = graft.rule "../as_abs" { match = graft.op.Tanh { "x" }, replace = "x" }
    return function(graph) graph:run(relu) end
  ]]
  local space
  before_each(function()
    space = Workspace.new()
    space:expect(0, "mkdir rules")
    space:write("rules/simplify.lua", WRONG)
  end)
  after_each(function()
    space:remove()
  end)

  it("says how many firings were verified", function()
    local line = "graft run rules.lua in.pbtxt"
    assert.matches("%(double_negation x1; 1 verified%)", space:expect(0, line).stdout)
    local summary = json.decode(space:expect(0, line .. " --no-verify --json").stdout)
    assert.same({ name = "double_negation", fired = 1, verified = 0 }, summary.steps[1].rules[1])
  end)

  it("writes nothing after a wrong rule, even from a file named like a standard one", function()
    local done = space:expect(1, "graft run rules/simplify.lua in.pbtxt -o out.pb")
    assert.matches("rules/simplify.lua:2: rule '../as_abs' at node 'y'.*changes_values",
      done.stderr)
    assert.is_nil(space:read "out.pb")
    space:expect(0, "graft run rules/simplify.lua in.pbtxt -o out.pb --no-verify")
  end)

  it("saves a counterexample that shows the difference", function()
    local line = "graft verify rules.lua rules/simplify.lua -o found --json"
    local done = space:expect(1, line)
    local rules = json.decode(done.stdout).rules
    assert.same({ "holds", "fails" }, { rules[1].verdict, rules[2].verdict })
    local example = rules[2].counterexample
    assert.equal("found/___as_abs/graph.pb", example.graph)
    space:expect(0, "graft run rules/simplify.lua --no-verify -o after.pb " .. example.graph)
    space:expect(1, ("graft compare %s after.pb --input x="):format(example.graph)
      .. example.inputs.x)
    assert.equal(done.stdout, space:expect(1, line).stdout)
  end)

  it("refuses a file without rules", function()
    space:step("plain.lua", "")
    assert.matches("plain.lua has no rules", space:expect(2, "graft verify plain.lua").stderr)
  end)
end)
