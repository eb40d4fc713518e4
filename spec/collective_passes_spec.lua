local w = require "spec.support.workers"
local v1, v2, node, rewrite = w.v1, w.v2, w.node, w.rewrite

local x = w.placeholder("x", "DT_FLOAT", { 2 })
local reduce = w.reduce
local function waits_of(body, name)
  return w.names(body:node(name):control_inputs())
end
local function count(graph, op)
  local found = 0
  for _ in graph:nodes(op) do
    found = found + 1
  end
  return found
end

local SAME = "-Dsame_dependencies=true"

describe("order_collectives", function()
  local a, b, c = reduce("a", "x", 1), reduce("b", "x", 2), reduce("c", "x", 3)

  it("chains by key, whatever the order of the file", function()
    for _, nodes in ipairs { a .. b .. c, c .. a .. b } do
      local done = rewrite(x .. nodes, "order_collectives")
      local graph = done.graph
      assert.same(
        { "", "a", "b" },
        { waits_of(graph, "a"), waits_of(graph, "b"), waits_of(graph, "c") }
      )
      assert.equal(done.text, rewrite(done.text, "order_collectives").text)
    end
  end)

  it("adds no edge where there is a path", function()
    local path = node("n", "Neg", { "a" }, { T = "DT_FLOAT" }) .. reduce("b", "n", 2)
    assert.equal("", waits_of(rewrite(x .. a .. path, "order_collectives").graph, "b"))
  end)

  it("declines a dependency that goes against the keys, unless all workers have it", function()
    local graph = x .. b .. c .. reduce("a", "c", 1)
    local done = rewrite(graph, "order_collectives")
    assert.equal(1, done.status)
    assert.matches("'a'.*higher instance key.*same_dependencies=true", done.stderr)
    done = rewrite(graph, "order_collectives", SAME)
    assert.same({ "b", "" }, { waits_of(done.graph, "c"), waits_of(done.graph, "a") })
  end)

  it("respects wait_for", function()
    local waiter = reduce("a", "x", 1, { wait_for = w.list("i", { 2 }) })
    local done = rewrite(x .. waiter .. b, "order_collectives", SAME)
    assert.equal("b", waits_of(done.graph, "a"))
  end)

  it("gives the devices of one graph the same order", function()
    local first, second = { device = "/cpu:0" }, { device = "/cpu:1" }
    local graph = x .. reduce("b0", "x", 2, first) .. reduce("a0", "b0", 1, first)
    local done = rewrite(
      graph .. reduce("a1", "x", 1, second) .. reduce("b1", "x", 2, second),
      "order_collectives"
    )
    assert.equal("b1", waits_of(done.graph, "a1"))
    assert.same({}, (w.findings { done.text }))
  end)

  it("orders inside functions, and the calls too", function()
    local body = reduce("q", "v", 3) .. reduce("p", "v", 2)
    local library = w.library(w.define("f", { "v DT_FLOAT" }, { "q:data:0 DT_FLOAT" }, body))
    local graph =
      rewrite(x .. w.call("call", "f", { "x" }) .. a .. library, "order_collectives").graph
    assert.same({ "a", "p" }, { waits_of(graph, "call"), waits_of(graph:functions()[1], "q") })
  end)

  it("leaves unknown keys alone, and says so", function()
    local done = rewrite(
      x .. a .. w.placeholder("k", "DT_INT32", {}) .. v2("u", "Reduce", "x", "k"),
      "order_collectives"
    )
    assert.same({ "", "" }, { waits_of(done.graph, "a"), waits_of(done.graph, "u") })
    assert.matches("warning.*'u'.*are not ordered", done.stderr)
  end)

  it("declines a graph that deadlocks", function()
    local done = rewrite(
      x .. reduce("a", "x", 1, { wait_for = w.list("i", { 2 }) }) .. reduce("b", "a", 2),
      "order_collectives"
    )
    assert.equal(1, done.status)
    assert.matches("wait for each other", done.stderr)
  end)
end)

describe("upgrade_collectives", function()
  it("keeps each op's keys and tensor", function()
    local common = x .. reduce("a", "x", 1, { merge_op = "Max" }) .. v1("g", "Gather", { "x" }, 2)
    local sender, receiver =
      common .. v1("b", "BcastSend", { "x" }, 3), common .. v1("b", "BcastRecv", {}, 3)
    local new_sender, new_receiver =
      rewrite(sender, "upgrade_collectives"), rewrite(receiver, "upgrade_collectives")
    assert.equal("CollectiveReduceV2", new_sender.graph:node("a").op)
    assert.equal("CollectiveGatherV2", new_sender.graph:node("g").op)
    assert.equal("CollectiveBcastSendV2", new_sender.graph:node("b").op)
    assert.equal("CollectiveBcastRecvV2", new_receiver.graph:node("b").op)
    assert.same({}, (w.findings { new_sender.text, receiver }))
    assert.same({}, (w.findings { sender, new_receiver.text }))
  end)

  local waiter = x .. reduce("a", "x", 1, { wait_for = w.list("i", { 2 }) })

  it("turns wait_for into control edges", function()
    assert.equal(
      "b",
      waits_of(rewrite(waiter .. reduce("b", "x", 2), "upgrade_collectives").graph, "a")
    )
  end)

  it("declines what V2 cannot say", function()
    assert.matches(
      "instance 2, which is not in the graph",
      rewrite(waiter, "upgrade_collectives").stderr
    )
    local vague = v1("r", "BcastRecv", {}, 1, { shape = { "shape { dim { size: -1 } }" } })
    assert.matches("shape is not fully known", rewrite(vague, "upgrade_collectives").stderr)
    assert.matches(
      "32 bits",
      rewrite(x .. reduce("a", "x", 1 << 40), "upgrade_collectives").stderr
    )
  end)

  it("warns of subdivisions", function()
    local divided = x .. reduce("a", "x", 1, { subdiv_offsets = w.list("i", { 0, 1 }) })
    assert.matches("warning.*subdiv_offsets", rewrite(divided, "upgrade_collectives").stderr)
  end)
end)

describe("fuse_all_reduce", function()
  local function reductions(keys)
    local graph = x
    for _, key in ipairs(keys) do
      graph = graph .. v2("r" .. key, "Reduce", "x", key)
    end
    return graph
  end

  it("fills the same buckets, whatever the order of the file", function()
    local first = rewrite(reductions { 1, 2, 3, 4, 5 }, "fuse_all_reduce", "-D", "bucket_bytes=16")
    local second = rewrite(reductions { 4, 1, 5, 3, 2 }, "fuse_all_reduce", "-D", "bucket_bytes=16")
    local lines, report = w.findings { first.text, second.text }
    assert.same({ {}, 3 }, { lines, report.instances })
    for _, graph in ipairs { first.graph, second.graph } do
      assert.same({ "Reshape", "CollectiveReduceV2" }, { graph:node("r4").op, graph:node("r5").op })
      assert.equal("r3/fused", graph:node("r4"):input(1).node:input(1).node.name)
    end
  end)

  for case, other in pairs {
    ["a dependency"] = reduce("b", "a", 2),
    ["a control edge"] = v1("b", "Reduce", { "x", "^a" }, 2),
    ["wait_for"] = reduce("b", "x", 2, { wait_for = w.list("i", { 1 }) }),
    ["another group"] = reduce("b", "x", 2, { group_key = 2 }),
    ["another reduction"] = reduce("b", "x", 2, { merge_op = "Max" }),
    ["another device"] = reduce("b", "x", 2, { device = "/cpu:1" }),
    ["an unknown shape"] = w.placeholder("y", "DT_FLOAT", { -1 }) .. reduce("b", "y", 2),
    ["a key used again"] = reduce("b", "x", 2) .. reduce("c", "b", 1),
  } do
    it("does not fuse across " .. case, function()
      assert.equal(
        0,
        count(rewrite(x .. reduce("a", "x", 1) .. other, "fuse_all_reduce", SAME).graph, "ConcatV2")
      )
    end)
  end

  it("declines when a dependency decides a bucket", function()
    local chained = rewrite(x .. reduce("a", "x", 1) .. reduce("b", "a", 2), "fuse_all_reduce")
    assert.equal(1, chained.status)
    assert.matches("'b'.*decides its bucket.*same_dependencies=true", chained.stderr)
  end)

  it("makes no cycle of two crossed chains", function()
    local graph = x
      .. reduce("a", "x", 1)
      .. reduce("d", "a", 4)
      .. reduce("c", "x", 3)
      .. reduce("b", "c", 2)
    assert.equal(2, count(rewrite(graph, "fuse_all_reduce", SAME).graph, "CollectiveReduce"))
  end)

  it("waits for what any member waited for", function()
    local graph = x
      .. node("gate", "NoOp")
      .. reduce("a", "x", 1)
      .. v1("b", "Reduce", { "x", "^gate" }, 2)
    assert.equal("gate", waits_of(rewrite(graph, "fuse_all_reduce").graph, "a/fused"))
  end)

  it("refuses an empty bucket", function()
    assert.matches("at least 1", rewrite(x, "fuse_all_reduce", "-D", "bucket_bytes=0").stderr)
  end)
end)
