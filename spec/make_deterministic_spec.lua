local pipelines = require "spec.support.pipelines"
local only, ops = pipelines.only, pipelines.ops

local function run(text, prelude)
  return pipelines.run("make_deterministic", text, nil, prelude)
end

local function function_of(graph, op)
  return only(graph, op):callees()[1]
end

local CALLERS = [[
  caller = func({ "int64" }, function(x)
    return Neg { StatefulPartitionedCall { x, f = noisy, Tout = { "int64" } } }
  end)
  chooser = func({ "int64" }, function(x)
    return Abs { If { x, x, then_branch = noisy, else_branch = negate, Tout = { "int64" } } }
  end)
  part = func({ "int64" }, function() return range():map(noisy, 2).term end)
]]

local function interleave(f)
  return (":add('ParallelInterleaveDatasetV4', { 2, 1, -1, -1, 2, f = %s })"):format(f)
end

local function map_and_batch(f)
  return (":add('MapAndBatchDataset', { 4, 2, false, f = %s, output_shapes = {{ -1 }} })"):format(f)
end

describe("make_deterministic", function()
  for _, case in ipairs {
    { "range():map(negate, 2):prefetch(1)", "Range ParallelMap Prefetch" },
    { "files(3)" .. interleave "read", "TensorSlice ParallelInterleave" },
    { "range():map(noisy, 2):prefetch(1)", "Range Map ParallelMap Prefetch" },
    { "range():map(noisy, 2):repeats(2):take(9)", "Range Map ParallelMap Repeat Take" },
    { "range()" .. map_and_batch "noisy", "Range Map MapAndBatch" },
    { "range()" .. interleave "part", "Range Interleave Options" },
    { "range():map(noisy, 2):prefetch(1):take(9):repeats(2)", "Range Map Take Repeat Options" },
    { "range():map(negate, 2):prefetch(1):map(stateful)", "Range Map Map Options" },
    { "range()" .. map_and_batch "stateful" .. ":prefetch(1)", "Range Map Batch Options" },
    {
      "range():map(stateful):add('ParallelBatchDataset', { 4, 2, false })",
      "Range Map Batch Options",
    },
    {
      "range():map(stateful):add('ParallelFilterDataset', { 2, predicate = small })",
      "Range Map Filter Options",
    },
  } do
    it("makes " .. case[2] .. " of " .. case[1], function()
      local stages, graph, said = run(case[1], CALLERS)
      assert.equal(case[2], stages)
      assert.equal("", said.warning)
      assert.leaves_alone("make_deterministic", graph)
    end)
  end

  for f, halves in pairs {
    noisy = { "RandomUniformInt Shape", "AddV2 Square" },
    caller = { "RandomUniformInt Shape", "AddV2 Neg Square" },
    chooser = { "If", "Abs" },
  } do
    it("moves only the random part of " .. f .. " to the serial map", function()
      local _, graph, said = run(("range():map(%s, 2)"):format(f), CALLERS)
      assert.equal(halves[1], ops(function_of(graph, "MapDataset")))
      assert.equal(halves[2], ops(function_of(graph, "ParallelMapDatasetV2")))
      assert.matches("RandomUniformInt", said.note)
    end)
  end

  it("removes a function that it has split, unless others use it", function()
    assert.is_nil(select(2, run "range():map(noisy, 2)"):body "noisy")
    assert.is_not_nil(select(2, run "range():map(noisy, 2):map(noisy)"):body "noisy")
  end)

  it("splits a map in a flat_map, but not in an interleave, whose parts would race", function()
    local _, graph = run("range():flat_map(part)", CALLERS)
    assert.equal("MapDataset ParallelMapDatasetV2 RangeDataset", ops(graph:body "part"))
    _, graph = run("range()" .. interleave "part", CALLERS)
    assert.equal("MapDataset RangeDataset", ops(graph:body "part"))
  end)

  it("knows that a zip may leave an input unfinished, but enumerate never does", function()
    for count, is_parallel in pairs { [9] = false, [math.maxinteger] = true } do
      local _, graph = run(("range(%d):zip(range():map(noisy, 2)):repeats(2)"):format(count))
      assert.equal(is_parallel, graph.main:nodes "ParallelMapDatasetV2"() ~= nil)
    end
  end)

  it("makes a stage serial when its function cannot be split", function()
    local stages = run("range():map(noisy, 2)", "noisy.attr._XlaMustCompile = true")
    assert.equal("Range Map", stages)
  end)

  it("gives the map that leaves a batch the shapes of its elements", function()
    local _, graph, said = run("range()" .. map_and_batch "stateful")
    assert.same({ {} }, only(graph, "MapDataset").attr.output_shapes)
    assert.matches("VarHandleOp", said.note)
  end)

  it("turns off every form of sloppy order", function()
    local _, graph = run([[files(3)
      :add("ParallelInterleaveDataset", { 2, 1, true, 1, 1, f = read })
      :add("ParallelMapDataset", { 2, f = negate, sloppy = true })
      :map(negate, 2)
      :add("OptionsDataset", { serialized_options = "\8\0" })]])
    assert.is_false(only(graph, "ParallelInterleaveDataset"):input("sloppy").constant:item())
    assert.is_false(only(graph, "ParallelMapDataset").attr.sloppy)
    assert.equal("true", only(graph, "ParallelMapDatasetV2").attr.deterministic)
    assert.equal("\8\1", only(graph, "OptionsDataset").attr.serialized_options)
  end)

  it("warns of a missing seed, and declines what cannot be serial", function()
    assert.matches("no seed", select(3, run "range():shuffle()").warning)
    assert.error_matches(function()
      run "range():map(stateful):add('SnapshotDataset', { scalar 'path' })"
    end, "no serial form")
  end)
end)
