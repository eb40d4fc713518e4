local graft = require "graft"
local testing = require "graft.testing"
local Workspace = require "spec.support.workspace"
local passes = graft.passes

local function fails(reason, step, source, params)
  assert.error_matches(function()
    testing.run(step, source, params)
  end, reason, 1, true)
end

describe("bind_input", function()
  local function bound(input, value)
    local source = ("x = input(%s) return Identity { x }"):format(input)
    return testing.run(passes.bind_input, source, { input = "x", value = value }):node("x").constant
  end

  for _, case in ipairs {
    { '"bool", {}', "False", graft.tensor(false) },
    { '"bool", {}', true, graft.tensor(true) },
    { '"double"', 0.1, graft.tensor(0.1, "double") },
    { '"int64", { -1 }', " 1, 2e3 ", graft.tensor({ 1, 2000 }, "int64") },
    { '"int32", { -1 }', "(1, 2)", graft.tensor { 1, 2 } },
    { '"float", { -1, 2 }', "[[1, 2], [3, -4.5]]", graft.tensor { { 1, 2 }, { 3, -4.5 } } },
    { '"float", { 2 }', { 1, 2 }, graft.tensor({ 1, 2 }, "float") },
    { '"float", { 2, 2 }', "7", graft.tensor(7, "float", { 2, 2 }) },
    { '"string", {}', "a, b", graft.tensor "a, b" },
    { '"string", { -1 }', '[a, "b, c"]', graft.tensor { "a", "b, c" } },
    { '"string", {}', "never read.npy", graft.tensor "never read.npy" },
  } do
    it(("reads %s for an input of %s"):format(case[2], case[1]), function()
      assert.equal(case[3], bound(case[1], case[2]))
    end)
  end

  it("refuses a value that does not fit", function()
    local source = 'x = input("uint8", { -1, 2 }) y = Identity { x }'
    for value, reason in pairs {
      ["[[1, 256]]"] = "the value for 'x': '256' is no value of type uint8",
      ["[1, 2]"] = "it has the shape [2], but the input has [?,2]",
      ["[[1, 2], [3]]"] = "neither a scalar nor lists of equal lengths",
    } do
      fails(reason, passes.bind_input, source, { input = "x", value = value })
    end
    fails("it is not an input", passes.bind_input, source, { input = "y", value = 1 })
    fails("there is no input 'z'", passes.bind_input, source, { input = "z", value = 1 })
    fails("1 value for 2 inputs", passes.bind_input, source, { input = "x, y", value = "1" })
  end)

  it("takes several inputs, and drops a default", function()
    assert.rewrites(
      passes.bind_input,
      [[a = input("float", { 2 }) b = PlaceholderWithDefault { scalar(5, "float"), shape = {} }
        return Sub { a, b }]],
      'return Sub { constant({ 1, 2 }, "float"), 3 }',
      { input = "a, b:0", value = "[1, 2], 3" }
    )
  end)

  it("lets an input whose name is kept be folded", function()
    local steps = { passes.bind_input { input = "x", value = 2 }, passes.fold_constants }
    local graph = testing.run(steps, "x = input() y = Neg { x } return x, y")
    assert.equal(-2, graph:node("y").constant:item())
    assert.is_true(graph:node("x").kept)
  end)

  it("says so when a file holds no array", function()
    local workspace = Workspace.new()
    finally(function()
      workspace:remove()
    end)
    workspace:write("x.npy", "1 2 3")
    local done = workspace:sh "graft run bind_input in.pbtxt -D input=x -D value=x.npy"
    assert.matches("'x.npy' is not a .npy file", done.stderr, 1, true)
  end)
end)

describe("fold_branches", function()
  local SIDES = [[
    x = input()
    up = func({ "float", "float" }, function(a) return Exp { a }, Sin { a } end)
    down = func({ "float", "float" }, function(a, b) return Log { a }, Cos { b } end)
    local function branch(condition)
      local types = { "float", "float" }
      local z = Neg { x }
      return StatelessIf { condition, x, z, then_branch = up, else_branch = down, Tout = types }
    end
  ]]

  it("takes any scalar for a condition, as TensorFlow does", function()
    local sides = { ["0"] = "Log", ["0.5"] = "Exp", ['""'] = "Log", ['"0"'] = "Exp" }
    for condition, side in pairs(sides) do
      local source = SIDES .. ("return Tanh { branch(tensor(%s)) }"):format(condition)
      assert.rewrites(passes.fold_branches, source, ("return Tanh { %s { input() } }"):format(side))
    end
  end)

  it("takes from an open branch the results and inputs that nothing uses", function()
    assert.rewrites(passes.fold_branches, SIDES .. 'return Tanh { branch(input "bool") }', [[
      up = func({ "float" }, function(a) return Exp { a } end)
      down = func({ "float" }, function(a) return Log { a } end)
      local p, types = input "bool", { "float" }
      return Tanh { StatelessIf { p, input(), then_branch = up, else_branch = down, Tout = types } }
    ]])
  end)

  it("leaves a condition that callers may feed", function()
    assert.leaves_alone(passes.fold_branches, [[
      s = Switch { input(), PlaceholderWithDefault { false, shape = {} } }
      return Merge { Exp { s }, Log { s:output(1) } }
    ]])
  end)

  it("leaves a branch that is not sound", function()
    local text = testing.graph(SIDES .. "y = branch(false)"):serialize "text"
    local graph = graft.parse((text:gsub('func {%s*name: "down"', 'func { name: "absent"')))
    assert.is_false(graph:node("y").sound)
    assert.equal("StatelessIf", testing.run(passes.fold_branches, graph):node("y").op)
  end)

  it("keeps a name on the side that is never taken", function()
    local graph = testing.run(passes.fold_branches, [[
      s = Switch { input(), false } never = Log { s:output(1) } y = Merge { Exp { s }, never }
      return y, never
    ]])
    assert.equal("Identity", graph:node("y").op)
    assert.equal("Switch", graph:node("never"):input(1).node.op)
  end)
end)

describe("repair_frozen_graph", function()
  it("mends what was frozen of resource variables too", function()
    local graph = testing.graph [[
      v = VarHandleOp { dtype = "float", shape = {} }
      s = Switch { v, input "bool" }
      write = AssignSubVariableOp { s:output(1), input() }
      y = ReadVariableOp { s:output(1), dtype = "float" }
      y:add_control_input(write)
    ]]
    local constant = 'op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT } } }'
    local text = graph:serialize("text"):gsub('op: "VarHandleOp"', constant)
    graph = testing.run(passes.repair_frozen_graph, (graft.parse(text)))
    assert.same({ "Identity", "float" }, { graph:node("y").op, graph:node("s").attr.T })
    assert.equal("Identity", graph:node("write").op)
  end)
end)
