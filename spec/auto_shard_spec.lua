local graft = require "graft"
local pipelines = require "spec.support.pipelines"
local testing = require "graft.testing"
local only = pipelines.only

local function shard(text, params, prelude)
  params = params or {}
  params.num_workers, params.index = params.num_workers or 3, params.index or 1
  return pipelines.run("auto_shard", text, params, prelude)
end

local function number(node, input)
  return node:input(input).constant:item()
end

local LINES = "files(7):flat_map(read)"

describe("auto_shard", function()
  for _, case in ipairs {
    { LINES .. ":batch(2)", "TensorSlice Shard FlatMap Batch" },
    { "files(7):shuffle():repeats(2):flat_map(read)", "TensorSlice Shard Shuffle Repeat FlatMap" },
    { LINES .. ":ignore_errors():shuffle()", "TensorSlice Shard FlatMap IgnoreErrors Shuffle" },
    { LINES .. ":take(-1)", "TensorSlice Shard FlatMap Take" },
    { LINES .. ":take(9)", "TensorSlice FlatMap Take Shard" },
    { LINES .. ":skip(1):map(negate):prefetch(1)", "TensorSlice FlatMap Skip Shard Map Prefetch" },
    { LINES .. ":skip(1):map(noisy)", "TensorSlice FlatMap Skip Map Shard" },
    { LINES .. ":zip(range())", "TensorSlice FlatMap Zip Shard" },
    { LINES .. ":concatenate(range())", "TensorSlice FlatMap Concatenate Shard" },
    { "files(2):flat_map(read)", "TensorSlice FlatMap Shard" },
    { "range():map(negate):batch(2)", "Range Shard Map Batch" },
    { "range():map(negate):shuffle():batch(2)", "Range Shard Map Shuffle Batch" },
    { "range():map(negate):shuffle():take(9)", "Range Map Shuffle Take Shard" },
    { "range():shuffle():batch(2)", "Range Shuffle Batch Shard" },
  } do
    it("shards " .. case[1], function()
      local stages, graph, said = shard(case[1])
      assert.equal(case[2], stages)
      assert.equal("", said.warning)
      local added = only(graph, "ShardDataset")
      assert.same({ 3, 1 }, { number(added, "num_shards"), number(added, "index") })
      assert.is_true(added.attr.require_non_empty)
    end)
  end

  it("reports each worker's files, and the imbalance", function()
    local said = select(3, shard(LINES))
    assert.matches("worker 1 reads 'file2', 'file5'\n", said.note, 1, true)
    assert.matches('"files":[["file1","file4","file7"],["file2","file5"],', said.fact, 1, true)
    assert.matches('"imbalance":{"unit":"files","least":2,"most":3}', said.fact, 1, true)
  end)

  it("shards each input of a zip, where that saves a map", function()
    local stages, graph = shard "range():map(negate):zip(range():take(9)):shuffle()"
    assert.equal("Range Shard Map Zip Shuffle", stages)
    assert.equal("ShardDataset", only(graph, "ZipDataset"):input(2).node.op)
  end)

  it("goes above an unseeded augmentation, but not under DATA", function()
    local prelude = [[augment = func({ "int64" }, function(x)
      return RandomUniformInt { Shape { x }, scalar(0, "int64"), x }
    end)]]
    local text = "range():map(negate):map(augment)"
    assert.equal("Range Shard Map Map", (shard(text, nil, prelude)))
    assert.equal("Range Map Map Shard", (shard(text, { policy = "DATA" }, prelude)))
  end)

  it("names the op that ruled out FILE", function()
    local said = select(3, shard(LINES .. ":take(9)"))
    assert.matches("FILE is ruled out: .*TakeDataset", said.note)
    assert.matches('"file_ruled_out_by":{[^}]*"op":"TakeDataset"', said.fact)
  end)

  it("pins the unseeded shuffles upstream of the shard, and no others", function()
    local text = "range():shuffle():named('open'):shuffle(5):named('seeded')"
    local _, graph = shard(text .. ":map(negate, 2, 'false'):take(9)", { seed = 77 })
    assert.equal(77, number(graph:node "open", "seed"))
    assert.equal(5, number(graph:node "seeded", "seed"))
    assert.equal("true", only(graph, "ParallelMapDatasetV2").attr.deterministic)
    assert.equal(0, number(only(select(2, shard(LINES .. ":shuffle()")), "ShuffleDataset"), "seed"))
  end)

  it("pins a shuffle inside a function", function()
    local prelude = "part = func({ 'int64' }, function() return range():shuffle().term end)"
    local _, graph = shard("range():flat_map(part)", nil, prelude)
    assert.equal(1, number(graph:body("part"):nodes "ShuffleDataset"(), "seed"))
  end)

  it("warns of a random filter", function()
    local prelude = [[coin = func({ "int64" }, function(x)
      return Less { RandomUniform { Shape { x }, dtype = "float" }, 0.5 }
    end)]]
    assert.matches("RandomUniform", select(3, shard("range():filter(coin)", nil, prelude)).warning)
  end)

  it("drops assert_cardinality with a warning", function()
    local stages, _, said = shard(LINES .. ":add('AssertCardinalityDataset', { 70 })")
    assert.equal("TensorSlice Shard FlatMap", stages)
    assert.matches("assert_cardinality is dropped", said.warning)
  end)

  it("turns the rebatch of tf.distribute into its first version", function()
    local text = "range():batch(6):add('RebatchDatasetV2', { { 3, 3 }, false }):prefetch(1)"
    local stages, graph = shard(text, { num_replicas = 2 })
    assert.equal("Range Batch Rebatch Shard Prefetch", stages)
    assert.equal(2, number(only(graph, "RebatchDataset"), "num_replicas"))
  end)

  it("goes through take and zip under FILE, with a warning", function()
    for _, text in ipairs { LINES .. ":take(9)", LINES .. ":zip(" .. LINES .. ")" } do
      local stages, _, said = shard(text, { policy = "FILE" })
      assert.matches("^TensorSlice Shard FlatMap", stages)
      assert.matches("changes what is read", said.warning)
    end
  end)

  it("fills in a hint", function()
    local stages, graph = shard("range():shard(-1, -1):batch(2)", { policy = "HINT" })
    assert.equal("Range Shard Batch", stages)
    assert.equal(3, number(only(graph, "ShardDataset"), "num_shards"))
  end)

  it("changes nothing under OFF, or under FILE for one worker", function()
    for policy, count in pairs { OFF = 3, FILE = 1 } do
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
    local stages, _, said = shard("files(7):flat_map(custom)", nil, prelude)
    assert.equal("TensorSlice FlatMap Shard", stages)
    assert.matches("SpecReaderDataset", said.warning)
    graft.declare_dataset("SpecReaderDataset", { reader = true })
    assert.equal("TensorSlice Shard FlatMap", (shard("files(7):flat_map(custom)", nil, prelude)))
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
    assert.equal("Range Shard", pipelines.stages(graph))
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
