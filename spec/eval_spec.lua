local Workspace = require "spec.support.workspace"
local graft = require "graft"
local json = require "dkjson"
local testing = require "graft.testing"

local MODEL = "spec/fixtures/graphs/model"
local X = 'x = input("float", { -1, 2 }) '
local ENDLESS = [[
  always = func({ "float" }, function(_) return scalar(true, "bool") end)
  grow = func({ "float" }, function(a) return %s end)
  y = While { input("float", { 1 }), cond = always, body = grow }]]

describe("graph:eval", function()
  local function fails(reason, source, options)
    local graph = testing.graph(source)
    assert.error_matches(function() graph:eval("y", options) end, reason, 1, true)
  end

  it("feeds any value, and runs only what is needed", function()
    local graph = testing.graph(X .. "inverse = MatrixInverse { x } y = Neg { inverse }")
    local outputs = graph:eval { inputs = { inverse = { { 1, 2 }, { 3, 4 } } } }
    assert.same({ { -1, -2 }, { -3, -4 } }, outputs.y:to_table())
  end)

  it("takes a signature's keys, and reads variables", function()
    local graph = graft.load(MODEL)
    graph:variables()[1].value = graft.tensor { { 1.0, 2 }, { 3, -4 } }
    assert.same({ { 4, 0 } }, graph:eval("y", { inputs = { x = { { 1, 1 } } } }):to_table())
  end)

  it("passes dead values through a TensorFlow 1 branch", function()
    local graph = graft.load "spec/fixtures/graphs/old_control_flow.pb"
    assert.same({ 8, 16 }, graph:eval("y", { inputs = { x = { 1, 2 } } }):to_table())
    assert.same({ 2, 2 }, graph:eval("y", { inputs = { x = { -1, 2 } } }):to_table())
    assert.error_matches(function()
      graph:eval("cond/Neg", { inputs = { x = { -1, 2 } } })
    end, "a branch that was not taken")
  end)

  it("tells an error of the graph from a missing kernel", function()
    local given = { inputs = { x = { { 1, 2 } } } }
    fails("'y' (GatherV2): TensorFlow would raise", X .. "y = GatherV2 { x, 5, 0 }", given)
    fails("'y' (MatrixInverse): there is no kernel", X .. "y = MatrixInverse { x }", given)
  end)

  it("names an unknown input, a wrong shape and a value that does not fit", function()
    fails("there is no input 'z'", X .. "y = Neg { x }", { inputs = { z = 1 } })
    fails("[3], but the graph takes [?,2]", X .. "y = Neg { x }", { inputs = { x = { 1, 2, 3 } } })
    fails("input 'i'", 'i = input("int32", { 1 }) y = Neg { i }', { inputs = { i = { 1.5 } } })
  end)

  it("runs a custom op through its compute function", function()
    graft.declare_op "ScaledUp" {
      inputs = { "x: float" },
      outputs = { "y: float" },
      attrs = { "times: int = 3" },
      compute = function(inputs, attr)
        if attr.times < 0 then return nil, "times is negative" end
        return inputs[1] * attr.times
      end,
    }
    local given = { inputs = { x = { { 1, 2 } } } }
    assert.same({ { 3, 6 } }, testing.graph(X .. "y = ScaledUp { x }"):eval("y", given):to_table())
    fails("times is negative", X .. "y = ScaledUp { x, times = -1 }", given)
  end)
end)

describe("graph:compare", function()
  local function compare(first, second, options)
    return testing.graph(first):compare(testing.graph(second), options)
  end

  it("allows for rounding, and for no more unless it is told to", function()
    local thirds = X .. "y = RealDiv { x, 3.0 }"
    assert.is_true((compare(thirds, X .. "y = Mul { x, 1 / 3 }")))
    assert.is_false((compare(thirds, X .. "y = Mul { x, 0.3333 }")))
    assert.is_true((compare(thirds, X .. "y = Mul { x, 0.3333 }", { tolerance = 1e-3 })))
  end)

  it("finds what only large values, ties or other sizes show", function()
    assert.is_false((compare(X .. "y = Relu { x }", X .. "y = Relu6 { x }")))
    assert.is_false((compare(X .. "y = Less { x, 1.0 }", X .. "y = LessEqual { x, 1.0 }")))
    local rows = X .. "y = StridedSlice { x, { 0 }, { 2 }, { 1 } }"
    assert.is_false((compare(X .. "y = Identity { x }", rows)))
  end)

  it("compares both sides of a TensorFlow 1 branch that has unused nodes", function()
    local path = "spec/fixtures/graphs/old_control_flow.pb"
    for _, name in ipairs { "cond/Neg", "cond/add" } do
      local changed = graft.load(path)
      changed:node(name).op = name == "cond/add" and "Sub" or "Abs"
      assert.is_false((graft.load(path):compare(changed)), name)
    end
  end)

  it("names the first node that differs", function()
    local source = X .. "a = Tanh { x } b = %s { a } y = Neg { b }"
    local first = select(2, compare(source:format "Sin", source:format "Cos")).first_difference
    assert.equal("b", first.node.name)
    assert.near(math.cos(math.asin(first.first:item(1, 1))), first.second:item(1, 1), 1e-5)
  end)

  it("counts an error of the second graph as a difference", function()
    local checked = X .. 'y = CheckNumerics { Log { x }, message = "bad" }'
    local same, found = compare(X .. "y = Log { x }", checked)
    assert.is_false(same)
    assert.matches("bad", found.first_difference.error)
  end)

  it("never calls the same what it did not compute", function()
    local inverse, unknown = X .. "y = MatrixInverse { x }", X .. "y = Log { Neg { Exp { x } } }"
    assert.error_matches(function() compare(inverse, inverse) end, "no kernel")
    assert.error_matches(function() compare(unknown, unknown) end, "NaN or infinite for every")
  end)
end)

describe("the command", function()
  local here
  before_each(function() here = Workspace.new() end)
  after_each(function() here:remove() end)

  local function save(name, source)
    testing.graph(source):save(here.folder .. "/" .. name)
  end

  it("eval prints each output, and says when it has sampled an input", function()
    save("a.pb", X .. "y = Neg { x }")
    local done = here:expect(0, "graft eval a.pb --input 'x=[[1, -2.5]]'")
    assert.equal("y: float[1,2], from -1 to 2.5\n  -1, 2.5\n", done.stdout)
    done = here:expect(0, "graft eval a.pb")
    assert.matches("input 'x' is not given", done.stderr)
    assert.equal(done.stdout, here:expect(0, "graft eval a.pb").stdout)
    assert.not_equal(done.stdout, here:expect(0, "graft eval a.pb --seed 1").stdout)
  end)

  it("eval writes files that it reads, within the folder", function()
    save("a.pb", X .. 'y = Neg { x } y.name = "a/../../y"')
    local line = "graft eval a.pb -i x=[[1,2]] -o out --json"
    local output = json.decode(here:expect(0, line).stdout).outputs[1]
    assert.matches("^out/[^/]+%.npy$", output.file)
    assert.matches("\n  1, 2\n", here:expect(0, "graft eval a.pb -i x=" .. output.file).stdout)
    here:expect(0, "head -c 130 out/*.npy > cut.npy")
    local done = here:expect(2, "graft eval a.pb -i x=cut.npy")
    assert.matches("cut.npy: it is cut short", done.stderr)
  end)

  it("eval stops at the limits, and names the node", function()
    save("slow.pb", ENDLESS:format "Neg { a }")
    assert.matches("node '.*time", here:expect(1, "graft eval slow.pb --time-limit 0.05").stderr)
    save("large.pb", ENDLESS:format "ConcatV2 { Neg { a }, a, 0 }")
    assert.matches("node '.*memory", here:expect(1, "graft eval large.pb --memory-limit 2").stderr)
  end)

  it("eval frees each value after its last use", function()
    save("long.pb", [[
      local value = Range { 0.0, 100000.0, 1.0 }
      for _ = 1, 40 do value = ReverseV2 { value, { 0 } } end
      y = Max { value, 0 }]])
    assert.matches("99999", here:expect(0, "graft eval long.pb --memory-limit 2").stdout)
  end)

  it("compare answers with its status", function()
    here:expect(0, 'cp -r "$ROOT"/' .. MODEL .. " . && graft run inference model -o frozen.pb")
    assert.is_true(json.decode(here:expect(0, "graft compare model frozen.pb --json").stdout).same)
    save("other.pb", X .. "y = Neg { x }")
    local answer = json.decode(here:expect(1, "graft compare model other.pb --json").stdout)
    assert.same({ false, "y" }, { answer.same, answer.first_difference.node })
    save("wide.pb", 'x = input("float", { -1, 3 }) y = Neg { x }')
    assert.matches("input 'x' is", here:expect(2, "graft compare model wide.pb").stderr)
  end)

  it("run --compare writes only a result that computes the same", function()
    here:step("wrong.lua", 'graph:node("b").op = "Abs"')
    local done = here:expect(1, "graft run wrong.lua in.pbtxt --compare -o out.pb")
    assert.matches("node 'b' %(Abs%).*does not compute what the input does", done.stderr)
    assert.is_nil(here:read "out.pb")
    here:expect(0, "graft run wrong.lua in.pbtxt --compare --input x=1 && test ! -e out.pb")
    here:expect(0, "cat in.pbtxt | graft run rules.lua - --compare -o out.pb && test -s out.pb")
    here:expect(0, 'graft run inference "$ROOT"/' .. MODEL .. " --compare -o frozen.pb")
    here:expect(2, "graft run rules.lua in.pbtxt --tolerance 1")
  end)

  it("repl runs a graph", function()
    local line = [[echo 'graph:eval("b", { inputs = { x = 1.5 } })' | graft repl in.pbtxt]]
    assert.matches("1%.5", here:expect(0, line).stdout)
  end)
end)
