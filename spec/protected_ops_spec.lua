-- No pass folds, merges or drops an op that communicates or is marked do-not-optimize.
local w = require "spec.support.workers"
local shell = require "spec.support.shell"

local INT = { T = "DT_INT32" }
local DECLARATIONS = [[
  local graft = require "graft"
  local flags = { Plain = "commutative", Talks = "communicates", Pinned = "do_not_optimize" }
  for name, flag in pairs(flags) do
    graft.declare_op(name) {
      inputs = { "x: int32" }, outputs = { "y: int32" }, [flag] = true, facts = { "pure" },
      shape = function() return {} end,
    }
  end
]]

-- Two equal nodes of the op, on constants. Arithmetic needs neither their values nor, once it is
-- simplified, their shapes.
local function twins(op, inputs)
  local function twin(name)
    return w.node(name, op, inputs)
      .. w.node(name .. "/shape", "Shape", { name }, INT)
      .. w.node(name .. "/size", "Size", { name .. "/shape" }, INT)
  end
  return w.int("rows", { 0, 1 }, { 1, 2 })
    .. w.int("one", 1)
    .. twin "a"
    .. twin "b"
    .. w.node("y", "AddV2", { "a/size", "b/size" }, INT)
    .. "versions { producer: 1000 }\n"
end

describe("the optimizing passes", function()
  local ops = os.tmpname()
  setup(function()
    shell.write(ops .. ".lua", DECLARATIONS)
  end)
  teardown(function()
    shell.run("rm", "-f", ops, ops .. ".lua")
  end)

  local function survivors(op, inputs, library)
    local steps = {
      "merge_duplicates",
      "simplify",
      "fold_constants",
      "remove_identity",
      "remove_training_nodes",
    }
    local graph = twins(op, inputs) .. (library or "")
    local done = w.rewrite(graph, "--ops", ops .. ".lua", "--keep", "y", table.unpack(steps))
    assert.equal(0, done.status, done.stderr)
    return select(2, done.text:gsub(('op: "%s"'):format(op), ""))
  end

  it("merge or drop an ordinary op", function()
    assert.is_true(survivors("Plain", { "one" }) < 2)
  end)

  it("keep both calls of a function that communicates", function()
    local body = w.node("n", "Talks", { "v" })
    local f = w.define("f", { "v DT_INT32" }, { "n:y:0 DT_INT32" }, body)
    assert.equal(2, survivors("f", { "one" }, w.library((f:gsub("is_stateful: true", "")))))
  end)

  for op, inputs in pairs {
    Talks = { "one" },
    Pinned = { "one" },
    CollectiveAssignGroupV2 = { "rows", "one", "one" },
  } do
    it("keep both " .. op .. " nodes", function()
      assert.equal(2, survivors(op, inputs))
    end)
  end
end)
