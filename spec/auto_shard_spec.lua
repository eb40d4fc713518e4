local graft = require "graft"
local pipelines = require "spec.support.pipelines"
local testing = require "graft.testing"
local only = pipelines.only

local PRELUDE = [[
  coin = func({ "int64" }, function(x)
    return Less { RandomUniform { Shape { x }, dtype = "float" }, 0.5 }
  end)
  total = func({ "int64" }, function(x) return Sum { x, 0 } end)
  shuffled = func({ "int64" }, function() return range():shuffle().term end)
]]

-- The stages that it gives leave out the options at the end.
local function shard(text, params, prelude)
  params = params or {}
  params.num_workers, params.index = params.num_workers or 3, params.index or 1
  local stages, graph, said = pipelines.run("auto_shard", text, params, prelude or PRELUDE)
  return assert(stages:match "^(.*) Options$"), graph, said
end

local function number(node, input)
  return node:input(input).constant:item()
end

local function rows(text, index)
  local _, graph = shard(text, { index = index })
  return only(graph, "TensorSliceDataset"):input(1).constant:values()
end

local LINES = "files(7):flat_map(read)"

describe("auto_shard", function()
  for _, case in ipairs {
    { LINES .. ":batch(2)", "TensorSlice FlatMap Batch" },
    { "files(7):shuffle():repeats(2):flat_map(read)", "TensorSlice Shuffle Repeat FlatMap" },
    { LINES .. ":ignore_errors():shuffle()", "TensorSlice FlatMap IgnoreErrors Shuffle" },
    { LINES .. ":take(-1)", "TensorSlice FlatMap Take" },
    { LINES .. ":take(9)", "TensorSlice FlatMap Take Shard" },
    { LINES .. ":skip(1):map(noisy):shuffle()", "TensorSlice FlatMap Skip Shard Map Shuffle" },
    { LINES .. ":zip(range())", "TensorSlice FlatMap Zip Shard" },
    { LINES .. ":concatenate(range())", "TensorSlice FlatMap Concatenate" },
    { "range():shuffle():batch(2):map(negate)", "Range Shard Shuffle Batch Map" },
    { "range():batch(2):map(total)", "Range Batch Shard Map" },
    { "range():batch(2):shuffle():map(total)", "Range Batch Shard Shuffle Map" },
    { "range():batch(2):take(9):shuffle():map(total)", "Range Batch Take Shard Shuffle Map" },
    { "range():shuffle():take(30)", "Range Shard Shuffle Take" },
    { "range():map(negate):batch(2):ignore_errors()", "Range Map Batch IgnoreErrors Shard" },
    { "range():filter(coin)", "Range Shard Filter" },
    { "range():flat_map(shuffled)", "Range Shard FlatMap" },
    {
      "range(25):shuffle():add('BatchDatasetV2', { 4, true }):repeats(-1)",
      "Range Repeat Shard Shuffle Batch Repeat",
    },
    { "range(4):repeats(-1)", "Range Repeat Shard Repeat" },
    { "range():shard(2, 0)", "Range Shard Shard" },
  } do
    it("shards " .. case[1], function()
      local stages, graph, said = shard(case[1])
      assert.same({ case[2], "" }, { stages, said.warning })
      for node in graph.main:nodes "ShardDataset" do
        assert.is_false(node.attr.require_non_empty)
      end
    end)
  end

  for _, case in ipairs {
    { "range():shuffle():take(9)", "ShuffleDataset.*another order.*TakeDataset.*seed=N" },
    { "range():shuffle():batch(2):map(total)", "ShuffleDataset.*share a batch" },
    { "range():shuffle(7):take(9)", "ShuffleDataset.*another order" },
    { "range():flat_map(shuffled):take(9)", "ShuffleDataset.*another order" },
    { "range():filter(coin):take(9)", "FilterDataset.*RandomUniform.*policy=DATA" },
    { "slices { 3, 1, 2, 4 }:take(3)", "TensorSliceDataset.*not sorted.*same_order" },
    { "range():shard(3, 1):batch(2)", "ShardDataset.*a share already" },
    { "range():shard(-1, -1)", "only policy=HINT" },
  } do
    it("declines " .. case[1], function()
      assert.error_matches(function() shard(case[1]) end, case[2])
    end)
  end

  it("chooses rows by their content, and keeps their order", function()
    local all = {}
    for index = 0, 2 do
      local rising = rows("slices { 1, 2, 3, 4, 5, 6, 7 }", index)
      local falling = rows("slices { 7, 6, 5, 4, 3, 2, 1 }", index)
      assert.equal(index == 0 and 3 or 2, #rising)
      for i, row in ipairs(rising) do
        assert.equal(row, falling[#falling + 1 - i])
        assert.is_true(row > (rising[i - 1] or 0))
        all[row] = row
      end
    end
    assert.same({ 1, 2, 3, 4, 5, 6, 7 }, all)
  end)

  it("splits within the files when they are too few", function()
    for _, text in ipairs { "files(2):flat_map(read)", "files(4):flat_map(read):repeats(-1)" } do
      local stage = only(select(2, shard(text)), "FlatMapDataset")
      assert.equal("ShardDataset", stage:callees()[1]:results()[1]:input(1).node.op)
    end
  end)

  it("reports each worker's files, and the imbalance", function()
    local said = select(3, shard(LINES))
    assert.matches("worker 1 reads 'file2', 'file5'\n", said.note, 1, true)
    assert.matches('"files":[["file1","file4","file7"],["file2","file5"],', said.fact, 1, true)
    assert.matches('"imbalance":{"unit":"files","least":2,"most":3}', said.fact, 1, true)
  end)

  it("counts the records, and divides the final batch when asked", function()
    local _, graph, said = shard("range(31):batch(6)", { batch_divisor = 3 })
    assert.equal(2, number(only(graph, "BatchDatasetV2"), "batch_size"))
    assert.matches('"records":{"shares":[11,10,10],"total":31}', said.fact, 1, true)
    assert.matches('"batch":{"size":6,"share_size":2,', said.fact, 1, true)
  end)

  it("gives one fingerprint to the same records in any order, and only to those", function()
    local function fingerprint(text, index)
      return select(3, shard(text, { index = index })).fact:match '"fingerprint":(%b{})'
    end
    local first = fingerprint("slices { 1, 2, 3, 4 }:shuffle(1)", 0)
    assert.equal(first, fingerprint("slices { 4, 2, 1, 3 }:shuffle(2)", 1))
    assert.not_equal(first, fingerprint("slices { 1, 2, 3, 5 }:shuffle(1)", 0))
  end)

  it("names the op that ruled out FILE", function()
    local said = select(3, shard(LINES .. ":take(9)"))
    assert.matches("every worker reads everything, since .*TakeDataset", said.note)
    assert.matches('"file_ruled_out_by":{[^}]*"op":"TakeDataset"', said.fact)
  end)

  it("pins the shuffles above a positional stage when given a seed, and no others", function()
    local text = "range():shuffle(5):named('above'):map(negate, 2, 'false'):zip(range())"
    local _, graph = shard(text .. ":shuffle():named('below')", { seed = 77 })
    assert.equal(77, number(graph:node "above", "seed"))
    assert.is_false(graph:node("above").attr.reshuffle_each_iteration)
    assert.equal(0, number(graph:node "below", "seed"))
    assert.equal("true", only(graph, "ParallelMapDatasetV2").attr.deterministic)
  end)

  it("keeps shuffles with equal seeds alike above a zip, and only there", function()
    local function seeds_are_equal(join)
      local text = "range():shuffle(5):named('a'):%s(range():shuffle(5):named 'b'):skip(1)"
      local _, graph = shard(text:format(join), { seed = 7 })
      return number(graph:node "a", "seed2") == number(graph:node "b", "seed2")
    end
    assert.same({ true, false }, { seeds_are_equal "zip", seeds_are_equal "concatenate" })
  end)

  it("takes the user's word for an order", function()
    local shuffled = shard("range():shuffle(7):take(9)", { policy = "DATA" })
    local unsorted = shard("slices { 3, 1, 2, 4 }:take(3)", { same_order = true })
    assert.same({ "Range Shuffle Take Shard", "TensorSlice Take Shard" }, { shuffled, unsorted })
  end)

  it("declines a second time, even for another number of workers", function()
    local _, graph = shard(LINES)
    assert.error_matches(function()
      testing.run("auto_shard", graph, { num_workers = 2, index = 0 })
    end, "sharded this pipeline already")
  end)

  it("gives each worker its own cache file", function()
    local _, graph = shard "range():add('CacheDataset', { scalar 'kept' })"
    assert.equal("kept-worker-1-of-3", number(only(graph, "CacheDataset"), "filename"))
  end)

  it("drops each prefetch above a cache with a note, and no other", function()
    local cache = ":add('CacheDataset', { scalar '' })"
    local stages, _, said =
      shard("range():prefetch(1):prefetch(2):shuffle()" .. cache .. ":prefetch(1)")
    assert.equal("Range Shard Shuffle Cache Prefetch", stages)
    assert.matches("this prefetch is dropped", said.note)
  end)

  it("drops assert_cardinality with a note", function()
    local stages, _, said = shard(LINES .. ":add('AssertCardinalityDataset', { 70 })")
    assert.equal("TensorSlice FlatMap", stages)
    assert.matches("assert_cardinality is dropped", said.note)
  end)

  it("turns the rebatch of tf.distribute into its first version, under DATA alone", function()
    local text = "range():batch(6):add('RebatchDatasetV2', { { 3, 3 }, false }):prefetch(1)"
    local stages, graph = shard(text, { num_replicas = 2, policy = "DATA" })
    assert.equal("Range Batch Rebatch Prefetch Shard", stages)
    assert.equal(2, number(only(graph, "RebatchDataset"), "num_replicas"))
    only(select(2, shard(text, { num_replicas = 2 })), "RebatchDatasetV2")
  end)

  it("goes through take and zip under FILE, with a warning", function()
    for _, text in ipairs { LINES .. ":take(9)", LINES .. ":zip(" .. LINES .. ")" } do
      local stages, _, said = shard(text, { policy = "FILE" })
      assert.not_matches("Shard", stages)
      assert.matches("changes what is read", said.warning)
    end
  end)

  it("fills in a hint", function()
    local stages, graph = shard("range():shard(-1, -1):batch(2)", { policy = "HINT" })
    assert.equal("Range Shard Batch", stages)
    assert.equal(3, number(only(graph, "ShardDataset"), "num_shards"))
  end)

  it("changes nothing under OFF, or for one worker", function()
    for policy, count in pairs { OFF = 3, FILE = 1, AUTO = 1 } do
      local params = { policy = policy, num_workers = count, index = 0 }
      assert.leaves_alone("auto_shard", pipelines.graph(LINES), params)
    end
  end)

  it("shards the files of a custom reader once it is declared", function()
    graft.declare_op "SpecReaderDataset" {
      inputs = { "names: string" },
      outputs = { "handle: variant" },
      stateful = true,
    }
    local prelude = "custom = func({ 'string' }, function(f) return SpecReaderDataset { f } end)"
    assert.error_matches(function()
      shard("files(7):flat_map(custom):take(9)", nil, prelude)
    end, "SpecReaderDataset")
    graft.declare_dataset("SpecReaderDataset", { reader = true })
    local said = select(3, shard("files(7):flat_map(custom)", nil, prelude))
    assert.matches('"policy":"FILE"', said.fact)
  end)

  for message, params in pairs {
    ["num_workers must be at least 1"] = { num_workers = 0 },
    ["index must be from 0 to 2"] = { index = 3 },
    ["num_replicas must be at least 0"] = { num_replicas = -1 },
    ["the pipeline has no hint"] = { policy = "HINT" },
    ["do not come from files"] = { policy = "FILE" },
  } do
    it("says that " .. message, function()
      assert.error_matches(function() shard("range()", params) end, message, 1, true)
    end)
  end

  it("takes no other variant for a pipeline", function()
    local graph = pipelines.graph("range()", "list = Identity { OptionalNone {} }")
    graph:remove(graph:node "dataset")
    graph = testing.run("auto_shard", graph, { num_workers = 2, index = 0 })
    assert.equal("Range Shard Options", pipelines.stages(graph))
  end)

  it("asks which of several pipelines is meant", function()
    local graph = pipelines.graph("range()", "range():named 'other'")
    graph:add(graft.op._Retval { graph:node "other", index = 1 })
    local params = { num_workers = 2, index = 0 }
    assert.error_matches(function()
      testing.run("auto_shard", graph, params)
    end, "several pipelines")
  end)
end)
