local graft = require "graft"
local testing = require "graft.testing"

local prune = graft.passes.prune
local MODEL = "spec/fixtures/graphs/model"

local function names(body)
  local found = {}
  for node in body:nodes() do
    found[#found + 1] = node.name
  end
  table.sort(found)
  return table.concat(found, " ")
end

describe("prune", function()
  it("keeps what the kept names depend on, through control edges too", function()
    local graph = testing.run(prune, [[
      x, unused = input(), input()
      check, noise = CheckNumerics { x, message = "" }, RandomUniform { { 2 }, dtype = "float" }
      y = Neg { x } y:add_control_input(check)
      z = Abs { y }
      return y]])
    assert.equal("check x y", names(graph))
  end)

  it("declines when nothing says what the outputs are", function()
    local is_done, reason = testing.graph("y = Neg { input() }"):run(prune)
    assert.is_false(is_done)
    assert.matches("--keep", reason, 1, true)
  end)

  it("cuts at new inputs, which keep their names, types and shapes", function()
    local graph = testing.run(prune, [[
      hidden = Neg { input("double", { -1, 3 }) } y = Abs { hidden } z = Exp { y }
    ]], { inputs = { "hidden" }, outputs = { "y" } })
    assert.equal("hidden y", names(graph))
    assert.same_graph('return Abs { input("double", { -1, 3 }) }', graph)
  end)

  it("cuts at one output of several", function()
    local graph, notes = testing.run(prune, [[
      s = Split { 0, input(), num_split = 2 } y = Sub { s:output(0), s:output(1) } return y
    ]], { inputs = { "s:1" } })
    assert.same({ "s", "s_1" }, { graph:node("y"):input(1).name, graph:node("y"):input(2).name })
    assert.matches("stands for the input 's:1'", notes[1].text)
  end)

  it("suggests a name for an input that is misspelt", function()
    assert.error_matches(function()
      testing.run(prune, "hidden = Neg { input() } return Abs { hidden }", { inputs = { "hiden" } })
    end, "did you mean 'hidden'")
  end)

  it("drops dead nodes in functions, and the functions that only those call", function()
    local graph = testing.run(prune, [[
      inner = func({ "float" }, function(a) return Exp { a } end)
      never = func({ "float" }, function(a) return Exp { a } end)
      outer = func({ "float" }, function(a)
        dead = PartitionedCall { a, f = inner, Tout = { "float" } }
        log = Print { a, a }
        return a
      end)
      return PartitionedCall { input(), f = outer, Tout = { "float" } }]])
    assert.equal(1, #graph:functions())
    assert.equal("log", names(graph:body "outer"))
  end)

  it("keeps a gradient with its function, and drops the entry with both", function()
    local function signature(name)
      return ('function { signature { name: "%s" } }'):format(name)
    end
    local graph = graft.parse(([[
      node { name: "y" op: "Used" }
      library { %s %s %s %s
        gradient { function_name: "Used" gradient_func: "UsedSlope" }
        gradient { function_name: "Idle" gradient_func: "IdleSlope" } }
    ]]):format(signature "Used", signature "UsedSlope", signature "Idle", signature "IdleSlope"))
    local bytes = testing.run(prune, graph, { outputs = { "y" } }):serialize()
    assert.equal(2, select(2, bytes:gsub("UsedSlope", "")))
    assert.not_matches("Idle", bytes)
  end)

  it("keeps what fills a table that stays", function()
    local graph = testing.run(prune, [[
      t = HashTableV2 { key_dtype = "float", value_dtype = "float" } x = input()
      fill = LookupTableImportV2 { t, x, x }
      idle = LookupTableSizeV2 { t }
      return LookupTableFindV2 { t, x, x }]])
    assert.truthy(graph:node "fill")
    assert.is_nil(graph:node "idle")
  end)

  it("keeps a SavedModel's saver, and lists its signatures when one is missing", function()
    local graph = testing.run(prune, graft.load(MODEL))
    assert.truthy(graph:node "saver_filename")
    assert.is_nil(graph:node "Variable/Read/ReadVariableOp")
    assert.error_matches(function()
      graph:run(prune, { signature = "predict" })
    end, "no signature 'predict'; the model has 'serving_default'")
  end)
end)

describe("remove_control_dependencies", function()
  local step = graft.passes.remove_control_dependencies
  local VARIABLE = 'x = input() v = VarHandleOp { dtype = "float", shape = {} } '
  local READ = VARIABLE .. 'read = ReadVariableOp { v, dtype = "float" } '

  it("drops waits for values and for NoOps that wait for those", function()
    assert.rewrites(step, [[
      x = input() a = Exp { x } n = NoOp {} n:add_control_input(a)
      y = Neg { x } y:add_control_input(n) return y, Abs { a }
    ]], "x = input() return Neg { x }, Abs { Exp { x } }")
  end)

  it("keeps a wait for a write or a check, however indirect", function()
    assert.leaves_alone(step, VARIABLE .. [[
      write = AssignVariableOp { v, x } a = Exp { x } a:add_control_input(write)
      y = Neg { x } y:add_control_input(a) return y, a]])
    assert.leaves_alone(step, [[
      f = func({ "float" }, function(a) return CheckNumerics { a, message = "" } end)
      x = input() c = StatefulPartitionedCall { x, f = f, Tout = { "float" } }
      y = Neg { x } y:add_control_input(c) return y, c]])
  end)

  it("keeps a read before a write, and only there", function()
    local waits = READ .. "y = Neg { x } y:add_control_input(read) "
    assert.leaves_alone(step, waits .. "return read, AssignVariableOp { v, y }")
    assert.rewrites(step, waits .. "return read, y", READ .. "return read, Neg { x }")
  end)

  it("keeps a node that runs only to be waited for", function()
    assert.leaves_alone(step, [[
      x = input() fits = Reshape { x, { 2 } } y = Neg { x } y:add_control_input(fits) return y]])
  end)

  it("leaves TensorFlow 1 control flow alone", function()
    assert.leaves_alone(step, [[
      pivot = Identity { Switch { input(), input "bool" } }
      c = scalar(1.0) c:add_control_input(pivot) return AddV2 { c, pivot }]])
  end)
end)
