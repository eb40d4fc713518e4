local graft = require "graft"
local pipelines = require "spec.support.pipelines"
local shell = require "spec.support.shell"
local testing = require "graft.testing"
local only, ops = pipelines.only, pipelines.ops

local ALWAYS = [[always = func({ "int64" }, function() return scalar(true) end)]]

-- For each step: a pipeline, and its stages afterwards.
local CASES = {
  noop_elimination = {
    { "range():take(-1):skip(0):repeats(1):prefetch(0):shard(1, 0)", "Range" },
    { "range():map(same):map(same, 2):filter(always):add('ZipDataset', {})", "Range" },
    { "range():add('ShuffleDataset', { 1, 0, 0 })", "Range" },
    { "range():take(0):skip(-1):repeats(-1):shard(2, 0)", "Range Take Skip Repeat Shard" },
    { "range():map(negate):filter(small):prefetch(-1)", "Range Map Filter Prefetch" },
  },
  shuffle_and_repeat_fusion = {
    { "range():shuffle():repeats(-1)", "Range ShuffleAndRepeat" },
    {
      "range():add('ShuffleDatasetV2', { 9, DummySeedGenerator {} }):repeats(2)",
      "Range ShuffleAndRepeat",
    },
    { "range():shuffle():repeats(0)", "Range Shuffle Repeat" },
    { "range():shuffle(7):repeats(2)", "Range ShuffleAndRepeat" },
    { "range():shuffle():repeats(2):repeats(3)", "Range ShuffleAndRepeat Repeat" },
    { "range():shuffle(7):repeats(2):repeats(3)", "Range Shuffle Repeat Repeat" },
    { "range():map(stateful):shuffle():repeats(2)", "Range Map Shuffle Repeat" },
    {
      "range():map(noisy):shuffle():repeats(-1):take(3):repeats(2)",
      "Range Map Shuffle Repeat Take Repeat",
    },
  },
  map_fusion = {
    { "range():map(negate):map(noisy):map(square)", "Range Map" },
    { "range():map(negate, -1):map(square, -1):map(square, 2)", "Range ParallelMap ParallelMap" },
    { "range():map(negate, 2):map(square, 2, 'false')", "Range ParallelMap ParallelMap" },
    { "range():map(negate):map(square, 2)", "Range Map ParallelMap" },
    {
      "(function(d) return d:map(square):zip(d) end)(range():map(negate):named 'd')",
      "Range Map Map Zip",
    },
  },
  filter_fusion = {
    { "range():filter(positive):filter(small):filter(positive)", "Range Filter" },
    { "range():filter(positive):take(3):filter(small)", "Range Filter Take Filter" },
  },
  map_and_filter_fusion = {
    { "range():map(negate, 2):filter(small)", "Range ParallelMap Filter Map" },
    { "range():map(negate):filter(small):filter(positive)", "Range Map Filter Map Filter" },
  },
  map_vectorization = {
    { "range():map(negate):map(square, 2):batch(2)", "Range Batch Map ParallelMap" },
    { "range():map(negate):map(noisy):batch(2)", "Range Map Map Batch Map" },
    { "range():map(negate):batch(2):ignore_errors()", "Range Map Batch IgnoreErrors" },
    { "range():map(negate):take(3):batch(2)", "Range Map Take Batch" },
  },
  map_and_batch_fusion = {
    { "range():map(noisy):batch(2)", "Range MapAndBatch" },
    { "range():map(stateful, 2):batch(2)", "Range MapAndBatch" },
    {
      "range():add('ParallelMapDataset', { 2, f = negate }):add('BatchDataset', { 2 })",
      "Range MapAndBatch",
    },
    { "range():map(stateful):batch(2)", "Range Map Batch" },
    { "range():ignore_errors():map(negate):batch(2)", "Range IgnoreErrors MapAndBatch" },
    { "range():map(negate):batch(2):ignore_errors()", "Range Map Batch IgnoreErrors" },
  },
  map_parallelization = {
    { "range():map(noisy):map(negate)", "Range Map ParallelMap" },
    { "range():map(negate):map(stateful):map(negate)", "Range ParallelMap Map Map" },
    { "range():map(noisy):map(negate):take(3):repeats(2)", "Range Map Map Take Repeat" },
    {
      "range():shuffle(7):map(negate):take(3):repeats(2)",
      "Range Shuffle ParallelMap Take Repeat",
    },
    {
      "range():shuffle(7):repeats(-1):map(negate):take(3):repeats(2)",
      "Range Shuffle Repeat Map Take Repeat",
    },
    {
      "(function(d) return d:map(negate):zip(d):map(square) end)(range():map(noisy):named 'd')",
      "Range Map Map Zip ParallelMap",
    },
  },
  batch_parallelization = {
    { "range():batch(2):add('BatchDataset', { 2 })", "Range ParallelBatch ParallelBatch" },
    { "range():map(stateful):batch(2)", "Range Map Batch" },
  },
  inject_prefetch = {
    { "range():prefetch(1):map(negate)", "Range Prefetch Map Prefetch" },
    {
      "range():map(negate, 2):add('OptionsDataset', { serialized_options = '' })",
      "Range ParallelMap Options",
    },
    { "range():map(stateful)", "Range Map" },
  },
  tf_data = {
    {
      "range():map(negate):skip(0):map(square):batch(2):take(3)",
      "Range Batch ParallelMap Take Prefetch",
    },
    { "range():shuffle():repeats(-1):batch(2)", "Range ShuffleAndRepeat Batch Prefetch" },
    { "range():shuffle(7):repeats(2)", "Range Shuffle Repeat Prefetch" },
    {
      "range():map(negate):batch(2):add('GlobalShuffleDataset', { 1, 2, DummySeedGenerator {} })",
      "Range ParallelMap Batch GlobalShuffle Prefetch",
    },
    {
      "range():map(negate):map(noisy):shuffle():repeats(-1)",
      "Range ParallelMap Map ShuffleAndRepeat Prefetch",
    },
  },
}

for step, cases in pairs(CASES) do
  describe(step, function()
    for _, case in ipairs(cases) do
      it("makes " .. case[2] .. " of " .. case[1], function()
        local stages, graph = pipelines.run(step, case[1], nil, ALWAYS)
        assert.equal(case[2], stages)
        assert.leaves_alone(step, graph)
      end)
    end
  end)
end

describe("the tf.data steps", function()
  it("refuse a graph that is no pipeline", function()
    local steps = { "make_deterministic", "make_sloppy", "slack" }
    for step in pairs(CASES) do
      steps[#steps + 1] = step
    end
    for _, step in ipairs(steps) do
      assert.error_matches(function()
        testing.run(step, "y = Neg { input() }")
      end, "not a tf.data pipeline")
    end
  end)

  it("work on a pipeline that lies wholly in a function", function()
    local prelude = "part = func({}, function() return range():map(negate):map(square).term end)"
    local graph = pipelines.graph("{ term = input() }", prelude)
    testing.run("tf_data", graph)
    assert.equal("MapDataset RangeDataset", ops(graph:body "part"))
  end)

  it("fuse functions in order, and remove those that are replaced", function()
    local _, graph = pipelines.run("map_fusion", "range():map(negate):map(square)")
    local last = only(graph, "MapDataset"):callees()[1]:results()[1]:input(1).node
    assert.same({ "Square", "Neg" }, { last.op, last:input(1).node.op })
    assert.is_nil(graph:body "negate")
  end)

  it("put a second predicate behind the first", function()
    local _, graph = pipelines.run("filter_fusion", "range():filter(positive):filter(small)")
    local branch = only(graph, "FilterDataset"):callees()[1]:results()[1]:input(1).node
    assert.same({ "StatelessIf", "Greater" }, { branch.op, branch:input(1).node.op })
    assert.equal("small", branch.attr.then_branch.name)
  end)

  it("make only the stages that leave it open sloppy", function()
    local text = "range():map(negate, 2):named('open'):map(negate, 2, 'true'):named('ordered')"
    local legacy = ":add('ParallelMapDataset', { 2, f = same })"
    local _, graph = pipelines.run("make_sloppy", text .. legacy)
    assert.equal("false", graph:node("open").attr.deterministic)
    assert.equal("true", graph:node("ordered").attr.deterministic)
    assert.is_true(only(graph, "ParallelMapDataset").attr.sloppy)
  end)

  it("give the last prefetch slack, or say why not", function()
    local text = "range():prefetch(1):named('early'):prefetch(1):named('late'):take(3)"
    local _, graph = pipelines.run("slack", text, { slack_period = 4 })
    assert.equal(0, graph:node("early").attr.slack_period)
    assert.equal(4, graph:node("late").attr.slack_period)
    assert.error_matches(function()
      pipelines.run("slack", text .. ":batch(2)")
    end, "no prefetch comes after")
    assert.error_matches(function()
      pipelines.run("slack", text, { slack_period = 0 })
    end, "at least 1")
  end)
end)

describe("the facts about dataset ops", function()
  it("cover every dataset op of the registry", function()
    local unknown, count = {}, 0
    for name in shell.graft("ops").stdout:gmatch "%w*Dataset%w*" do
      count = count + 1
      unknown[#unknown + 1] = not graft.dataset_facts(name) and name or nil
    end
    assert.same({}, unknown)
    assert.is_true(count > 100)
  end)

  it("can be read", function()
    local facts = graft.dataset_facts "ParallelMapDatasetV2"
    assert.same({ true, true, false }, { facts.one_to_one, facts.asynchronous, facts.positional })
    assert.is_nil(graft.dataset_facts "Neg")
  end)

  it("refuse what contradicts itself or TensorFlow", function()
    for message, call in pairs {
      ["exactly one of"] = { "OddDataset", { reader = true, positional = true } },
      ["built in"] = { "TakeDataset", { elementwise = true } },
      ["did you mean 'reader'"] = { "OddDataset", { raeder = true } },
    } do
      assert.error_matches(function() graft.declare_dataset(table.unpack(call)) end, message)
    end
  end)
end)

describe("composing and splitting functions", function()
  local SCALE = [[scale = func({ "int64", "int64" }, function(x, factor)
    first = Mul { x, factor }
    return Sub { AddV2 { first, x }, factor }
  end)]]

  it("adds each function's further arguments to the whole", function()
    local graph = pipelines.graph("range()", SCALE)
    local scale = graph:body "scale"
    local whole = graph:compose_functions { scale, graph:body "negate", scale }
    assert.equal(3, #whole:arguments())
    assert.equal("AddV2 AddV2 Mul Mul Neg Sub Sub", ops(whole))
  end)

  it("makes an effect wait for the functions before it", function()
    local graph = pipelines.graph "range()"
    local whole = graph:compose_functions { graph:body "negate", graph:body "noisy" }
    local barrier = whole:nodes "RandomUniformInt"():control_inputs()[1]
    assert.equal("Neg", barrier:control_inputs()[1].op)
  end)

  it("passes across what the second half needs, but for captured arguments", function()
    local graph = pipelines.graph("range()", SCALE)
    local scale = graph:body "scale"
    local first, second = graph:split_function(scale, { scale:node "first" }, 1)
    assert.same({ "Mul", 2 }, { ops(first), #first:results() })
    assert.same({ "AddV2 Sub", 3 }, { ops(second), #second:arguments() })
    assert.equal(ops(scale), ops(graph:compose_functions { first, second }))
  end)

  it("declines functions that do not fit, and leaves nothing behind", function()
    local graph = pipelines.graph "range()"
    local count = #graph:functions()
    local is_done, reason = graph:run(function()
      graph:compose_functions { graph:body "small", graph:body "negate" }
    end)
    assert.same({ false, count }, { is_done, #graph:functions() })
    assert.matches("do not fit", reason)
  end)

  it("refuses wrong arguments", function()
    local graph = pipelines.graph "range()"
    local negate = graph:body "negate"
    assert.error_matches(function() graph:compose_functions {} end, "must be a function")
    assert.error_matches(function() graph:compose_functions { graph.main } end, "main graph")
    assert.has_error(function() graph:split_function(negate, { graph:node "dataset" }) end)
    assert.has_error(function() graph:split_function(negate, negate:arguments()) end)
  end)
end)
