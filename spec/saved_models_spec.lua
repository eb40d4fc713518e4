local graft = require "graft"
local testing = require "graft.testing"
local Workspace = require "spec.support.workspace"

local MODEL = "spec/fixtures/graphs/model"

describe("freezing", function()
  local space
  before_each(function()
    space = Workspace.new()
    space:expect(0, 'cp -r "$ROOT"/' .. MODEL .. ' "$ROOT"/spec/fixtures/checkpoint/model.* .')
  end)
  after_each(function()
    space:remove()
  end)

  local function load(name)
    return graft.load(space.folder .. "/" .. name)
  end

  it("makes a plain graph, named after the signature, of a SavedModel", function()
    space:expect(0, "graft run inference model -o out.pb")
    local graph = load "out.pb"
    assert.same_graph(testing.graph([[
      x = input("float", { -1, 2 }) y = Identity { Relu { MatMul { x, constant(kernel) } } }
    ]], { kernel = graph:node("Variable").constant }), graph)
    assert.same({ "Placeholder", "Identity" }, { graph:node("x").op, graph:node("y").op })
  end)

  it("leaves the checkpoint out of a frozen SavedModel, and only then", function()
    space:expect(0, "graft run freeze_variables model -o frozen && ! test -e frozen/variables")
    assert.is_nil(load("frozen"):nodes "ReadVariableOp"())
    space:expect(0, "graft run inference model -o same && diff -r model/variables same/variables")
  end)

  it("fails on a shard that is damaged or missing, and writes nothing", function()
    local shard = "model/variables/variables.data-00000-of-00001"
    space:write(shard, "!" .. space:read(shard):sub(2))
    local command = "graft run inference model -o out.pb"
    assert.matches(shard .. ": damaged", space:expect(1, command).stderr, 1, true)
    assert.matches(shard, space:expect(1, "rm " .. shard .. "; " .. command).stderr, 1, true)
    assert.is_nil(space:read "out.pb")
  end)

  it("declines without a checkpoint", function()
    space:expect(0, "graft convert model -o bare.pb")
    local done = space:expect(1, "graft run freeze_variables bare.pb")
    assert.matches("there is no checkpoint", done.stderr)
  end)

  -- Writes model.meta beside the fixture's checkpoint, with a variable v that is `restored`.
  local function write_meta(restored, text)
    local graph = testing.graph([[
      v = VarHandleOp { dtype = "float", shape = restored.shape or { 2, 2 }, shared_name = "v" }
      keys, slices = constant { restored.key }, constant { restored.slice or "" }
      stored = RestoreV2 { input "string", keys, slices, dtypes = { "float" } }
      restore = AssignVariableOp { v, stored }
      read = ReadVariableOp { v, dtype = "float" }
    ]] .. text, { restored = restored })
    graph:save(space.folder .. "/graph.pbtxt")
    local saver = 'saver_def { restore_op_name: "restore" }'
    space:write("model.meta.pbtxt", ("graph_def { %s } %s"):format(space:read "graph.pbtxt", saver))
    space:expect(0, "graft convert model.meta.pbtxt -o model.meta --force")
  end

  local function freeze(status, options)
    local command = "graft run freeze_variables model.meta --keep y -o out.pb "
    return space:expect(status, command .. (options or "")).stderr
  end

  it("reads the tensor that the saver names, for every node of the variable", function()
    write_meta({ key = "weights" }, [[
      f = func({}, function()
        again = VarHandleOp { dtype = "float", shape = { 2, 2 }, shared_name = "v" }
        return ReadVariableOp { again, dtype = "float" }
      end)
      y = Sub { read, StatefulPartitionedCall { f = f, Tin = {}, Tout = { "float" } } }]])
    freeze(0)
    local graph = load "out.pb"
    assert.same({ { 1.5, -2 }, { 0, 4 } }, graph:node("v").constant:to_table())
    assert.equal(graph:node("v").constant, graph:body("f"):node("again").constant)
  end)

  it("reads a slice of a partitioned variable", function()
    write_meta({ key = "weights", slice = "2 2 1,1:-", shape = { 1, 2 } }, "y = Neg { read }")
    freeze(0)
    assert.same({ { 0, 4 } }, load("out.pb"):node("v").constant:to_table())
  end)

  it("refuses a checkpoint that is another model's", function()
    write_meta({ key = "weights", shape = { 3 } }, "y = Neg { read }")
    assert.matches("another type or shape", freeze(1))
    write_meta({ key = "bias" }, "y = Neg { read }")
    assert.matches("has no tensor 'bias'", freeze(1))
  end)

  it("refuses a variable when an output depends on a write to it", function()
    write_meta({ key = "weights" }, [[
      bump = AssignAddVariableOp { v, read } y = Neg { read } y:add_control_input(bump)]])
    assert.matches("'v' cannot be frozen: node 'bump' .* writes to it", freeze(1))
    assert.matches("'v' cannot be frozen", freeze(1, "-D discard_writes=v -D keep_state=true"))
  end)

  it("drops the writes that no output depends on", function()
    write_meta({ key = "weights" }, [[
      bump = AssignAddVariableOp { v, read } y = Neg { input() } y:add_control_input(bump)]])
    freeze(0)
    assert.is_nil(load("out.pb"):nodes "AssignAddVariableOp"())
    freeze(0, "-D discard_writes=v:0")
    assert.matches("no variable 'w'", freeze(1, "-D discard_writes=v,w"))
  end)

  it("refuses a function that also reads another resource", function()
    write_meta({ key = "weights" }, [[
      f = func({ "resource" }, function(a) return ReadVariableOp { a, dtype = "float" } end)
      y = Sub { StatefulPartitionedCall { v, f = f, Tout = { "float" } },
                StatefulPartitionedCall { input "resource", f = f, Tout = { "float" } } }]])
    assert.matches("passes another resource", freeze(1))
  end)
end)

describe("graph:expose", function()
  local function outputs(graph)
    local found = {}
    for i, output in ipairs(graph:signatures()[1].outputs) do
      found[i] = ("%s %s %s"):format(output.key, output.name, output.dtype)
    end
    return found
  end

  it("adds outputs, which outlast saving", function()
    local graph = graft.load(MODEL)
    local relu = graph:nodes "Relu"()
    graph:expose(relu.body:add(graft.op.Shape { relu }), "serving_default", "size")
    graph:expose(relu, "serving_default", "z")
    assert.same({
      "size StatefulPartitionedCall:1 int32",
      "y StatefulPartitionedCall:0 float",
      "z StatefulPartitionedCall:2 float",
    }, outputs(graft.parse(graph:serialize())))
  end)

  it("changes nothing when it cannot", function()
    local graph = graft.load(MODEL)
    local before, relu = graph:serialize(), graph:nodes "Relu"()
    local function refused(reason, value, signature, key)
      assert.error_matches(function()
        testing.run(function()
          graph:expose(value, signature, key)
        end, graph)
      end, reason)
    end
    refused("has an output 'y' already", relu, "serving_default", "y")
    refused("no signature 'serve'", relu, "serve", "a")
    refused("does not call function", graph:nodes "RestoreV2"(), "serving_default", "a")
    assert.equal(before, graph:serialize())
  end)

  it("is a step too, which finds the value by name", function()
    local graph = testing.run(graft.passes.expose, graft.load(MODEL), { value = "matmul" })
    assert.equal("matmul StatefulPartitionedCall:1 float", outputs(graph)[1])
  end)
end)
