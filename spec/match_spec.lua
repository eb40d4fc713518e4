local json = require "dkjson"
local shell = require "spec.support.shell"
local testing = require "graft.testing"
local Workspace = require "spec.support.workspace"

local GRAPH = [[
  x = input() w = input()
  product = MatMul { x, w, transpose_a = true }
  biased = BiasAdd { product, w }
  y = Relu { biased }
  other = Relu { x }
  sum = AddN { product, x, other }
  f = func({ "float" }, function(a) inner = Relu { a } return inner end)
]]

local function holds(text, part)
  assert.matches(part, text, 1, true)
end

local here
before_each(function()
  here = Workspace.new()
  here:write("in.pb", testing.graph(GRAPH):serialize())
end)
after_each(function() here:remove() end)

describe("graft match", function()
  local function match(status, pattern, ...)
    return here:expect(status, shell.line("graft", "match", pattern, "in.pb", ...))
  end

  it("lists each match with its captures and its function", function()
    assert.equal(
      "y (Relu): v = biased\nother (Relu): v = x\ninner (Relu) in function f: v = arg_1\n",
      match(0, 'Relu { "v" }').stdout)
    assert.equal("sum (AddN): t = true, m = product, vs = [x, other]\n",
      match(0, 'AddN { MatMul { transpose_a = capture "t" }:as "m", rest "vs" }').stdout)
  end)

  it("takes several roots, and the names that a rule file uses", function()
    assert.equal("other (Relu), product (MatMul): v = x\n",
      match(0, 'op.Relu { "v" }, MatMul { graft.capture "v", "_" }').stdout)
  end)

  it("writes JSON", function()
    local found = json.decode(match(0, 'Relu { rest "vs" }:named "in*"', "--json").stdout)
    local expected = { graph = 0, ["function"] = "f", node = "inner", op = "Relu" }
    expected.roots, expected.captures = { "inner" }, { vs = { "arg_1" } }
    assert.same({ matches = { expected } }, found)
    assert.equal('{"matches":[]}\n', match(1, "Tanh", "--json").stdout)
  end)

  it("tells the closest misses when nothing matches", function()
    local done = match(1, "Relu { BiasAdd { Conv2D, '_' } }")
    assert.equal("", done.stdout)
    assert.matches("^graft: note: missed at 'y': 'product' is MatMul, not Conv2D\n", done.stderr)
  end)

  it("refuses a bad pattern", function()
    holds(match(2, "Rleu { 'v' }").stderr, "did you mean 'Relu'?")
    holds(match(2, "Relu { v }").stderr, "a capture's name goes in quotes")
    holds(match(2, "MatMul { transpose = true }").stderr, "did you mean 'transpose_a'?")
    holds(match(2, "Relu {").stderr, "pattern:1:")
    holds(match(2, "os.exit()").stderr, "pattern:1:")
  end)

  it("keeps a name's escape codes as text", function()
    here:write("in.pb", 'node { name: "a\\033[2J" op: "NoOp" }')
    assert.not_matches("\27", match(0, "NoOp:as 'n'").stdout)
    assert.not_matches("\27", match(1, "NoOp:on 'x'").stderr)
  end)
end)

describe("--explain", function()
  local function explain(rule, options)
    local header = 'local graft = require "graft" local op = graft.op\n'
    here:write("rule.lua", ('%sreturn graft.rule "r" { %s }'):format(header, rule))
    return here:expect(0, "graft run rule.lua in.pb --explain " .. (options or "")).stdout
  end

  local function misses(pattern, reason)
    holds(explain(("match = %s, report = ''"):format(pattern)), reason)
  end

  it("tells how often and where a rule fired", function()
    local text = explain("match = op.Relu { 'v' }, replace = op.Elu { 'v' }", "--no-verify")
    holds(text, "rule r: fired 3 times\n    fired at 'y', 'other', 'inner' in function 'f'\n")
  end)

  it("puts the closest miss first", function()
    misses("op.Relu { op.BiasAdd { op.MatMul { transpose_a = false }, '_' } }",
      "never fired\n    missed at 'y': 'product' has transpose_a = true, not false\n"
        .. "    missed at 'other': 'x' is Placeholder, not BiasAdd\n")
  end)

  it("names each kind of cause", function()
    misses("op.BiasAdd { 'v', 'v' }", "'w' is not 'product', which is captured as 'v' elsewhere")
    misses("op.BiasAdd { '_', 1 }", "'w' is Placeholder, not a constant")
    misses("op.AddN { 'a', 'b' }", "'sum' has 3 inputs, not 2")
    misses("op.MatMul:dtype 'half'", "'product' has the dtype float, not half")
    misses("op.MatMul:shape { 2, 2 }", "'product' has the shape [?,?], not [2,2]")
    misses("{ op.MatMul { 'v', '_' }, op.Tanh { 'v' } }", "'x' leads to no other root that is Tanh")
    misses("op.BiasAddV1", "no node is BiasAddV1, but the graph has 'BiasAdd'")
  end)

  it("names another consumer, and gives the reason of `where`", function()
    holds(explain "match = op.BiasAdd { op.MatMul, 'b' }, replace = 'b', exclusive = true",
      "missed at 'biased': 'product' has another consumer, 'sum'")
    local where = "where = function() return false, 'too small' end"
    holds(explain("match = op.MatMul, report = '', " .. where), "missed at 'product': too small")
  end)

  it("is in the JSON summary", function()
    local summary = json.decode(explain("match = op.Relu { op.BiasAdd }, report = ''", "--json"))
    local explanation = summary.steps[1].rules[1].explanation
    assert.same({ { node = "y" } }, explanation.firings)
    assert.equal(2, explanation.missed)
    assert.same({ node = "other", stopped_at = "x", reason = "'x' is Placeholder, not BiasAdd" },
      explanation.misses[1])
  end)
end)
