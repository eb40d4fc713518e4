local w = require "spec.support.workers"
local node, rewrite = w.node, w.rewrite

local function padding(arg, dimension, size)
  return ([["\010\%03o\020\%03o\030\%03o"]]):format(arg, dimension, size)
end

-- A cluster that adds a shared `bias` to its replicas' data, and has two sizes beside the data.
local function cluster(name, options)
  options = options or {}
  local replicas, text = options.replicas or 2, ""
  local function add(suffix, op, inputs, attrs)
    text = text .. node(name .. suffix, op, inputs, attrs)
  end
  add("_meta", "TPUReplicateMetadata", {}, {
    _tpu_replicate = name,
    num_replicas = replicas,
    padding_map = w.list("s", options.map or {}),
  })
  for i, input in ipairs { "_rows", "_columns", "_data" } do
    local dtype, sources = input == "_data" and "DT_FLOAT" or "DT_INT32", {}
    local is_packed = options.packed == input
    for replica = 1, is_packed and 1 or replicas do
      sources[replica] = name .. input .. replica
      text = text .. w.placeholder(sources[replica], dtype)
    end
    local index = (options.indices or { 1, 2, 0 })[i]
    add(
      input,
      "TPUReplicatedInput",
      sources,
      { T = dtype, N = #sources, index = index, is_packed = { "b: " .. tostring(is_packed) } }
    )
    if options.unused ~= input then
      add(
        input .. "_in",
        "Identity",
        { name .. input, "^" .. name .. "_meta" },
        { T = dtype, _tpu_replicate = name }
      )
    end
  end
  local first = options.unused == "_data" and "bias" or name .. "_data_in"
  add(
    "_sum",
    "AddV2",
    { first, "bias" },
    { T = "DT_FLOAT", _tpu_replicate = name, device = "/device:TPU_REPLICATED_CORE:0" }
  )
  add(
    "_out",
    "TPUReplicatedOutput",
    { name .. "_sum" },
    { T = "DT_FLOAT", num_replicas = replicas }
  )
  add(
    "_status",
    "TPUCompilationResult",
    { "^" .. name .. "_meta" },
    { _tpu_compilation_status = name }
  )
  return text
end

local bias = w.placeholder("bias", "DT_FLOAT", {})
local BOTH = { padding(0, 0, 1), padding(0, 1, 2) }

local function sources(consumer)
  local nodes = {}
  for i, value in ipairs(consumer:inputs()) do
    nodes[i] = value.node
  end
  return w.names(nodes)
end

describe("tpu_outline", function()
  it("calls each cluster's function once for each replica", function()
    local done =
      rewrite(bias .. cluster("a", { map = BOTH }) .. cluster("b", { replicas = 3 }), "tpu_outline")
    local graph = done.graph
    assert.equal(2, #graph:functions())
    local call = graph:node "a/replica_1"
    assert.equal("a_rows2 a_columns2 a_data2 bias", sources(call))
    assert.same({ 1, 2, 0, -1 }, call.attr._replicated_input_indices)
    assert.equal(2, #call.attr._padding_map)
    assert.equal("b/replica_0 b/replica_1 b/replica_2", sources(graph:node "b_out"))
    assert.equal("Const", graph:node("a_status").op)
    assert.is_nil(done.text:find "TPU")
  end)

  it("gives a packed input to every replica", function()
    local graph = rewrite(bias .. cluster("a", { packed = "_rows" }), "tpu_outline").graph
    assert.equal("a_rows1 a_columns2 a_data2 bias", sources(graph:node "a/replica_1"))
  end)

  it("keeps the control edges into and out of the cluster", function()
    local edges = node("before", "NoOp")
      .. node("inside", "NoOp", { "^before" }, { _tpu_replicate = "a" })
      .. node("after", "NoOp", { "^inside" })
    local graph = rewrite(bias .. cluster "a" .. edges, "tpu_outline").graph
    local function waits_of(name)
      return w.names(graph:node(name):control_inputs())
    end
    assert.same(
      { "a/finish", "a/replica_0 a/replica_1", "a/start", "before" },
      { waits_of "after", waits_of "a/finish", waits_of "a/replica_0", waits_of "a/start" }
    )
  end)

  it("refuses a cluster that contradicts itself", function()
    local function complaint(graph)
      local done = rewrite(bias .. graph, "tpu_outline")
      assert.same({ 1 }, { done.status, done.text })
      return done.stderr
    end
    assert.matches("given to two inputs", complaint(cluster("a", { indices = { 1, 1, 0 } })))
    assert.matches("below %-1", complaint(cluster("a", { indices = { 1, -2, 0 } })))
    local more = cluster("a"):gsub('"num_replicas" value { i: 2', '"num_replicas" value { i: 3', 1)
    assert.matches("has 2 inputs, but cluster 'a' needs 3", complaint(more))
    local stray = node("stray", "Neg", { "a_data" }, { T = "DT_FLOAT" })
    assert.matches("'a_data'.*outside any cluster", complaint(cluster "a" .. stray))
  end)
end)

describe("tpu_dynamic_padding", function()
  -- Each padded argument as "position: dimensions from sizes".
  local function padded(options)
    local done = rewrite(bias .. cluster("a", options), "tpu_outline", "tpu_dynamic_padding")
    local text, found = done.text:gsub("%s+", " "), {}
    for position, sizes, dimensions in
      text:gmatch 'arg_attr { key: (%d+) .-"padding_arg_indices"(.-)"shape_indices"(.-)} } }'
    do
      local function numbers(list)
        return (list:gsub("%D+", " "):match "^ ?(.-) ?$")
      end
      found[#found + 1] = ("%s: %s from %s"):format(position, numbers(dimensions), numbers(sizes))
    end
    return table.concat(found, "; "), done.stderr
  end

  it("remaps input indices to argument positions", function()
    assert.equal("2: 0 1 from 0 1", (padded { map = BOTH }))
    assert.equal(
      "2: 0 1 from 1 0",
      (padded { map = BOTH, indices = { 2, 1, 0 }, packed = "_rows" })
    )
  end)

  for case, options in pairs {
    ["a cluster that is not replicated"] = { map = BOTH, replicas = 1 },
    ["an index of -1"] = { map = BOTH, indices = { 1, 2, -1 } },
    ["an unused argument"] = { map = BOTH, unused = "_data" },
  } do
    it("skips " .. case, function()
      local found, messages = padded(options)
      assert.equal("", found)
      assert.is_nil(messages:find "warning")
    end)
  end

  it("warns once of an unused size", function()
    local found, messages = padded { map = BOTH, unused = "_rows" }
    assert.equal("1: 1 from 0", found)
    assert.equal(1, select(2, messages:gsub("warning[^\n]*padding_map entry 0", "")))
  end)

  local MINUS_ONE = ([[\377]]):rep(9) .. [[\001]]
  for entry, message in pairs {
    ['"\\010"'] = "is not a PaddingMap",
    ['"\\000\\000"'] = "is not a PaddingMap",
    ['"\\010' .. MINUS_ONE .. '"'] = " arg_index %-1",
    ['"\\020' .. MINUS_ONE .. '"'] = " shape_index %-1",
    ['"\\030' .. MINUS_ONE .. '"'] = " padding_arg_index %-1",
  } do
    it("refuses the entry " .. entry, function()
      local done = rewrite(
        bias .. cluster("a", { map = { BOTH[1], entry } }),
        "tpu_outline",
        "tpu_dynamic_padding"
      )
      assert.same({ 1 }, { done.status, done.text })
      assert.matches("padding_map entry 1.*" .. message, done.stderr)
    end)
  end

  it("declines a padded cluster that has not been outlined", function()
    local done = rewrite(bias .. cluster("a", { map = BOTH }), "tpu_dynamic_padding")
    assert.equal(1, done.status)
    assert.matches("run tpu_outline first", done.stderr)
  end)
end)

describe("tpu_upgrade_padding", function()
  local padded = bias .. cluster("a", { map = BOTH })

  it("sets each padded dimension before the cluster uses the input", function()
    local graph = rewrite(padded, "tpu_upgrade_padding").graph
    local second = graph:node("a_data_in"):input(1).node
    local first = second:input(1).node
    assert.same({ "XlaSetDynamicDimensionSize", "a" }, { first.op, first.attr._tpu_replicate })
    assert.matches("^a_data %S+ a_rows$", sources(first))
    assert.matches(" a_columns$", sources(second))
    assert.same({}, graph:node("a_meta").attr.padding_map)
  end)

  it("declines once the cluster is outlined", function()
    local done = rewrite(padded, "tpu_outline", "tpu_upgrade_padding")
    assert.equal(1, done.status)
    assert.matches("outlined already", done.stderr)
  end)
end)
