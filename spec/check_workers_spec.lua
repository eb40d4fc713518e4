local w = require "spec.support.workers"
local v1, v2, node, findings = w.v1, w.v2, w.node, w.findings

local x = w.placeholder("x", "DT_FLOAT", { 2 })
local reduce = w.reduce
local function both(graph)
  return { graph, graph }
end
local one = x .. reduce("a", "x", 1)

describe("check --workers", function()
  it("passes a sound job, across generations", function()
    local graphs = { one, x .. v2("a", "Reduce", "x", 1) }
    assert.same({}, (findings(graphs)))
    assert.equal("2 workers, 2 collectives, 1 instance matched: 0 errors\n", w.check(graphs).stdout)
  end)

  it("keeps the instance keys of different groups apart", function()
    assert.same({}, (findings(both(one .. reduce("b", "x", 1, { group_key = 2 })))))
  end)

  describe("counts members", function()
    it("of a group", function()
      assert.same({ "error missing_member 0:a" }, (findings { one, x }))
      assert.same({ "error extra_member 0:a 1:a 2:a" }, (findings { one, one, one }))
    end)

    it("of an instance, and names the worker that lacks it", function()
      local lines, report = findings { one .. reduce("b", "x", 2), one }
      assert.same({ "error missing_member 0:b" }, lines)
      assert.matches("1 of its 2 members: it is missing from worker 1$", report.findings[1].message)
    end)

    it("of a broadcast", function()
      local send, receive = x .. v1("s", "BcastSend", { "x" }, 1), v1("r", "BcastRecv", {}, 1)
      assert.same({}, (findings { send, receive }))
      assert.same({ "error senders 0:s 1:s" }, (findings(both(send))))
      assert.same({ "error senders 0:r 1:r" }, (findings(both(receive))))
    end)
  end)

  describe("finds disagreement on", function()
    for kind, other in pairs {
      group_size = x .. reduce("a", "x", 1, { group_size = 3 }),
      op = x .. v1("a", "Gather", { "x" }, 1),
      type = w.placeholder("x", "DT_INT32", { 2 }) .. reduce("a", "x", 1, { T = "DT_INT32" }),
      shape = w.placeholder("x", "DT_FLOAT", { 3 }) .. reduce("a", "x", 1),
      reduction = x .. reduce("a", "x", 1, { final_op = "Div" }),
    } do
      it(kind, function()
        assert.same({ "error " .. kind .. " 0:a 1:a" }, (findings { one, other }))
      end)
    end

    it("a receiver's shape input", function()
      local receive = w.int("dims", { 3 }, { 1 })
        .. v2("r", "BcastRecv", nil, 1, { more = { "dims" } })
      assert.same(
        { "error shape 0:s 1:r" },
        (findings { x .. v2("s", "BcastSend", "x", 1), receive })
      )
    end)

    it("shapes that only the graphs' records tell", function()
      local function reducing(size)
        local recorded = { ("list { shape { dim { size: %d } } }"):format(size) }
        return w.placeholder("u", "DT_FLOAT")
          .. node("x", "Neg", { "u" }, { T = "DT_FLOAT", _output_shapes = recorded })
          .. reduce("a", "x", 1)
      end
      assert.same({}, (findings { one, reducing(2) }))
      assert.same({ "error shape 0:a 1:a" }, (findings { one, reducing(3) }))
    end)

    it("the side of the few", function()
      local usual = x .. reduce("a", "x", 1, { group_size = 4 })
      local odd = x .. reduce("a", "x", 1, { group_size = 4, merge_op = "Max" })
      local _, report = findings { odd, usual, usual, usual }
      local nodes = report.findings[1].nodes
      assert.same(
        { 2, "Add", "Max", 0 },
        { #nodes, nodes[1].detail, nodes[2].detail, nodes[2].worker }
      )
    end)
  end)

  describe("on a key used twice", function()
    it("fails when the uses can overlap", function()
      local lines = findings(both(one .. reduce("b", "x", 1)))
      assert.same({ "error key_used_twice 0:a 0:b 1:a 1:b" }, lines)
    end)

    it("fails when the tensor changes", function()
      local second = w.placeholder("y", "DT_FLOAT", { 3 }) .. v1("b", "Reduce", { "y", "^a" }, 1)
      assert.same({ "error key_used_twice 0:a 0:b 1:a 1:b" }, (findings(both(one .. second))))
    end)

    it("fails when two nodes of one body take it in turn", function()
      local lines = findings(both(one .. reduce("b", "a", 1)))
      assert.same({ "error key_used_twice 0:a 0:b 1:a 1:b" }, lines)
    end)

    it("only warns when two functions do, as after a retrace", function()
      local body = reduce("a", "v", 1)
      local function define(name)
        return w.define(name, { "v DT_FLOAT" }, { "a:data:0 DT_FLOAT" }, body)
      end
      local graph = x
        .. w.call("c", "f", { "x" })
        .. w.call("d", "g", { "c" })
        .. w.library(define "f", define "g")
      assert.same({ "warning key_used_twice 0:a 0:a 1:a 1:a" }, (findings(both(graph))))
      assert.equal(1, w.check(both(graph), "--fail-on-warning").status)
    end)

    it("fails when a broadcast changes its sender, which gives wrong data in TensorFlow", function()
      local send = w.define(
        "send",
        { "v DT_FLOAT" },
        { "a:data:0 DT_FLOAT" },
        v1("a", "BcastSend", { "v" }, 1)
      )
      local recv = w.define(
        "recv",
        { "v DT_FLOAT" },
        { "a:data:0 DT_FLOAT" },
        v1("a", "BcastRecv", { "^v" }, 1)
      )
      local function calls(first, second)
        return x
          .. w.call("c", first, { "x" })
          .. w.call("d", second, { "c" })
          .. w.library(send, recv)
      end
      assert.same({}, (findings { calls("send", "send"), calls("recv", "recv") }))
      assert.matches(
        "^error key_used_twice",
        findings({ calls("send", "recv"), calls("recv", "send") })[1]
      )
    end)

    it("tells the order of many uses", function()
      local graph, last = x, "x"
      for i = 1, 200 do
        graph, last = graph .. reduce("n" .. i, last, i % 100), "n" .. i
      end
      local lines = findings(both(graph .. reduce("stray", "x", 50)))
      assert.equal(100, #lines)
      assert.equal("error key_used_twice 0:n49 0:n149 1:n49 1:n149", lines[50])
      assert.equal("error key_used_twice 0:n150 0:stray 1:n150 1:stray", lines[51])
    end)
  end)

  describe("finds a deadlock", function()
    local forward = one .. reduce("b", "a", 2)

    it("and prints it step by step", function()
      local backward = x .. reduce("b", "x", 2) .. node("n", "Neg", { "b" }, { T = "DT_FLOAT" })
      assert.equal(
        [[
error: deadlock: 2 instances wait for each other
  1. worker 1 cannot start node 'a' (CollectiveReduce):
     through its inputs, it waits for node 'b' (CollectiveReduce),
     which is instance 2 of group 1 and needs worker 0 (step 2)
  2. worker 0 cannot start node 'b' (CollectiveReduce):
     through its inputs, it waits for node 'a' (CollectiveReduce),
     which is instance 1 of group 1 and needs worker 1 (step 1)
worker 0 is worker0.pbtxt
worker 1 is worker1.pbtxt
2 workers, 4 collectives, 2 instances matched: 1 error
]],
        w.check({ forward, backward .. reduce("a", "n", 1) }).stdout
      )
    end)

    local token = w.placeholder("token", "DT_RESOURCE", {})
    local with_token = { more = { "token" }, attrs = { Nordering_token = 1 } }
    for through, backward in pairs {
      edges = reduce("b", "x", 2) .. v1("a", "Reduce", { "x", "^b" }, 1),
      wait_for = reduce("a", "x", 1, { wait_for = w.list("i", { 2 }) }) .. reduce("b", "x", 2),
      ordering_token = token
        .. v2("b", "Reduce", "x", 2, with_token)
        .. v2("a", "Reduce", "x", 1, with_token),
    } do
      it("through " .. through, function()
        local lines, report = findings { forward, x .. backward }
        assert.same({ "error deadlock 1:a 0:b" }, lines)
        assert.equal(through, report.findings[1].nodes[1].through)
        assert.equal("b", report.findings[1].nodes[1].waits_for.node)
      end)
    end

    it("around a ring of workers, of which no two disagree", function()
      local ring = {}
      for i = 1, 40 do
        ring[i] = x
          .. reduce("a", "x", 1, { group_key = i })
          .. reduce("b", "a", 1, { group_key = i % 40 + 1 })
      end
      local _, report = findings(ring)
      assert.same({ 1, 40 }, { #report.findings, #report.findings[1].nodes })
      ring[40] = ring[40]:gsub('input: %["a"%]', 'input: ["x"]')
      assert.same({}, (findings(ring)))
    end)

    it("in a wait for an instance that is not there", function()
      local waiter = x .. reduce("a", "x", 1, { wait_for = w.list("i", { 9 }) })
      assert.same({ "error wait_for 1:a" }, (findings { one, waiter }))
    end)
  end)

  describe("in one graph on several devices", function()
    local function placed(first, second)
      return {
        x .. reduce("a", "x", 1, { device = first }) .. reduce("b", "x", 1, { device = second }),
      }
    end

    it("takes each device as a member", function()
      assert.same({}, (findings(placed("/cpu:0", "/device:CPU:1"))))
      assert.same({}, (findings(placed("/job:w/task:0", "/job:w/task:1"))))
    end)

    it("knows one device by any spelling", function()
      local expected = { "error missing_member 0:a", "error key_used_twice 0:a 0:b" }
      assert.same(expected, (findings(placed("/cpu:0", "/job:w/replica:0/task:0/device:CPU:0"))))
    end)

    it("places a function where it is called", function()
      local library =
        w.library(w.define("f", { "v DT_FLOAT" }, { "a:data:0 DT_FLOAT" }, reduce("a", "v", 1)))
      local calls = w.call("c0", "f", { "x" }, nil, "/cpu:0")
        .. w.call("c1", "f", { "x" }, nil, "/cpu:1")
      local _, report = findings { x .. calls .. library }
      assert.same({ 0, 1 }, { #report.findings, report.instances })
    end)
  end)

  describe("with communicators", function()
    local function member(rank, reductions, is_chained)
      local graph = x
        .. w.int("group", 1)
        .. w.int("rank", rank)
        .. w.int("size", 2)
        .. w.int("none", {}, { 0 })
      graph = graph .. node("made", "CollectiveInitializeCommunicator", { "group", "rank", "size" })
      for i, reduction in ipairs(reductions) do
        local input = is_chained and i > 1 and "r" .. i - 1 or "x"
        local attrs = { T = "DT_FLOAT", reduction = reduction }
        graph = graph .. node("r" .. i, "CollectiveReduceV3", { input, "made", "none" }, attrs)
      end
      return graph
    end
    local first = member(0, { "Add", "Max" }, true)

    it("pairs the ops in turn", function()
      assert.same({}, (findings { first, member(1, { "Add", "Max" }, true) }))
      assert.same(
        { "error reduction 0:r2 1:r2" },
        (findings { first, member(1, { "Add", "Min" }, true) })
      )
      assert.same({ "error missing_member 0:r2 1:r1" }, (findings { first, member(1, { "Add" }) }))
    end)

    it("cannot pair ops that race", function()
      local lines = findings { first, member(1, { "Max", "Add" }) }
      assert.same({ "unknown unknown_partners 0:r1 0:r2 1:r1 1:r2" }, lines)
    end)

    it("checks the ranks", function()
      assert.same({ "error rank 0:made 1:made" }, (findings(both(first))))
      assert.same({ "error rank 1:made" }, (findings { first, member(2, { "Add", "Max" }, true) }))
    end)
  end)

  it("evaluates CollectiveAssignGroupV2", function()
    local graphs = {}
    for device = 0, 4 do
      graphs[device + 1] = x
        .. w.int("rows", { 0, 2, 1, 3 }, { 2, 2 })
        .. w.int("device", device)
        .. w.int("base", 10)
        .. node("g", "CollectiveAssignGroupV2", { "rows", "device", "base" })
        .. v2("a", "Reduce", "x", 1, { size = "g", group = "g:1" })
    end
    assert.same({}, (findings { table.unpack(graphs, 1, 4) }))
    assert.same({ "error group_assignment 4:a" }, (findings(graphs)))
    local lines, report = findings { table.unpack(graphs, 1, 3) }
    assert.same({ "error missing_member 1:a" }, lines)
    assert.equal(11, report.findings[1].nodes[1].group_key)
  end)

  it("refuses a tensor that the op cannot join or cut", function()
    local scalar = w.placeholder("x", "DT_FLOAT", {}) .. "versions { producer: 1000 }\n"
    local odd = w.placeholder("x", "DT_FLOAT", { 3, 2 })
    assert.same({ "error shape 0:a" }, (findings(both(scalar .. v2("a", "Gather", "x", 1)))))
    assert.same({}, (findings(both(odd .. v2("a", "Gather", "x", 1)))))
    for _, op in ipairs { "AllToAll", "ReduceScatter" } do
      assert.same({}, (findings(both(x .. v2("a", op, "x", 1)))))
      assert.matches(
        "cannot share 3 rows among 2 members",
        w.check(both(odd .. v2("a", op, "x", 1))).stdout
      )
    end
  end)

  it("says so when the main graph runs none of the file's collectives", function()
    local done =
      w.check { x .. w.library(w.define("f", { "v DT_FLOAT" }, {}, reduce("a", "v", 1))) }
    assert.matches("warning: .*'a'.*runs no collective", done.stderr)
    assert.matches("error: nothing was checked, as no main graph runs a collective", done.stdout)
    assert.equal(1, done.status)
  end)

  describe("matches keys that are fed by their turn on the ordering token", function()
    local fed = x
      .. w.placeholder("y", "DT_FLOAT", { 3 })
      .. w.placeholder("key", "DT_INT32", {})
      .. w.placeholder("token", "DT_RESOURCE", {})
    local function turn(name, input, options)
      options = options or {}
      options.more, options.attrs = { "token" }, { Nordering_token = 1, device = options.device }
      return v2(name, "Reduce", input, options.key or "key", options)
    end
    local step = fed .. turn("a", "x") .. turn("b", "y")

    it("whatever their names", function()
      local lines, report = findings { step, fed .. turn("b", "x") .. turn("a", "y") }
      assert.same({ {}, 2 }, { lines, report.instances })
    end)

    it("and finds a tensor that differs, and a turn that one worker lacks", function()
      local lines, report = findings { step, fed .. turn("a", "x") .. turn("b", "x") }
      assert.same({ { "error shape 0:b 1:b" }, 2 }, { lines, report.findings[1].nodes[1].turn })
      assert.matches("turn 2 of group 1", report.findings[1].message)
      assert.same({ "error missing_member 0:b" }, (findings { step, fed .. turn("a", "x") }))
    end)

    it("on each device and in each group", function()
      local first, second = { device = "/cpu:0" }, { device = "/cpu:1" }
      local local_pair = fed .. turn("a", "x", first) .. turn("b", "x", second)
      assert.same({}, (findings { local_pair }))
      assert.same({}, (findings(both(step .. turn("c", "x", { group = 2 })))))
    end)

    it("unless a constant key could be one that is fed elsewhere", function()
      local lines = findings { step, fed .. turn("a", "x", { key = 7 }) .. turn("b", "y") }
      assert.same({ "unknown unknown_key 0:a 0:b 1:b", "unknown unknown_partners 1:a" }, lines)
    end)

    it("and counts the turns of a branch that is not taken, as TensorFlow does", function()
      local ARGUMENTS = { "v DT_FLOAT", "key DT_INT32", "token DT_RESOURCE" }
      local function branch(name)
        return w.define(name, ARGUMENTS, {}, turn(name, "v", { inside = true }))
      end
      local function choosing(predicate)
        return fed
          .. w.int("p", predicate)
          .. node("if", "If", { "p", "x", "key", "token" }, {
            Tcond = "DT_INT32",
            Tin = w.list("type", { "DT_FLOAT", "DT_INT32", "DT_RESOURCE" }),
            Tout = w.list("type", {}),
            then_branch = w.func "yes",
            else_branch = w.func "no",
          })
          .. w.library(branch "yes", branch "no")
      end
      assert.same({}, (findings(both(choosing(0)))))
      assert.same(
        { "error missing_member 0:yes", "error missing_member 1:no" },
        (findings { choosing(1), choosing(0) })
      )
    end)
  end)

  describe("inside functions", function()
    local ARGUMENTS, TYPES = { "v DT_FLOAT", "key DT_INT32" }, { "DT_FLOAT", "DT_INT32" }
    local inner = w.define(
      "inner",
      ARGUMENTS,
      { "a:data:0 DT_FLOAT" },
      v2("a", "Reduce", "v", "key", { inside = true })
    )
    local outer = w.define(
      "outer",
      ARGUMENTS,
      { "c:output:0 DT_FLOAT" },
      w.call("c", "inner", { "v", "key" }, TYPES)
    )
    local function calls(...)
      local graph, last = x, "x"
      for i, key in ipairs { ... } do
        graph = graph
          .. w.int("k" .. i, key)
          .. w.call("c" .. i, "outer", { last, "k" .. i }, TYPES)
        last = "c" .. i
      end
      return graph .. w.library(inner, outer)
    end

    it("follows keys through arguments", function()
      assert.same({}, (findings { calls(1), one }))
      local lines, report = findings { calls(1, 2), calls(2, 1) }
      assert.same({ "error deadlock 1:a 0:a" }, lines)
      assert.same({ "c", "c2" }, report.findings[1].nodes[1].called_from)
    end)

    it("computes keys from arguments, unless TensorFlow would raise", function()
      local function keyed_by(op, operand)
        local body = w.int("n", operand)
          .. node("k", op, { "key", "n:output:0" }, { T = "DT_INT32" })
          .. v2("a", "Reduce", "v", "k:z:0", { inside = true })
        return x
          .. w.int("k", 7)
          .. w.call("c", "f", { "x", "k" }, TYPES)
          .. w.library(w.define("f", ARGUMENTS, { "a:data:0 DT_FLOAT" }, body))
      end
      assert.same({}, (findings { keyed_by("Sub", 6), keyed_by("FloorMod", 3) }))
      assert.equal("unknown unknown_key 1:a", findings({ one, keyed_by("FloorMod", 0) })[1])
    end)

    it("follows shapes through arguments", function()
      local longer = calls(1):gsub("size: 2", "size: 3", 1)
      assert.same({ "error shape 0:a 1:a" }, (findings { calls(1), longer }))
    end)

    it("lets a function run twice with one key, as often on each worker", function()
      assert.same({}, (findings(both(calls(1, 1)))))
      assert.equal("error missing_member 0:a 1:a", findings({ calls(1, 1), calls(1) })[1])
    end)

    local function branching(predicate, yes, no)
      return x
        .. predicate
        .. node("if", "If", { "p", "x" }, {
          Tcond = "DT_INT32",
          Tin = w.list("type", { "DT_FLOAT" }),
          Tout = w.list("type", { "DT_FLOAT" }),
          then_branch = w.func "yes",
          else_branch = w.func "no",
        })
        .. w.library(
          w.define("yes", { "v DT_FLOAT" }, { "s:data:0 DT_FLOAT" }, yes),
          w.define("no", { "v DT_FLOAT" }, { "r:data:0 DT_FLOAT" }, no)
        )
    end
    local send, receive = v1("s", "BcastSend", { "v" }, 1), v1("r", "BcastRecv", {}, 1)

    it("takes only the branch of a constant condition", function()
      local sender, receiver =
        branching(w.int("p", 1), send, receive), branching(w.int("p", 0), send, receive)
      assert.same({}, (findings { sender, receiver }))
      assert.same({ "error senders 0:r 1:r" }, (findings(both(receiver))))
    end)

    it("does not guess at other conditions", function()
      assert.same(
        {
          "error nothing_matched",
          "unknown unknown_runs 0:s 0:r 1:s 1:r",
          "unknown unknown_partners 0:s 0:r 1:s 1:r",
        },
        (findings(both(branching(w.placeholder("p", "DT_INT32", {}), send, receive))))
      )
    end)

    local function looping(key, next_key)
      return x
        .. w.int("k", key)
        .. node(
          "loop",
          "While",
          { "x", "k" },
          { T = w.list("type", TYPES), cond = w.func "test", body = w.func "turn" }
        )
        .. w.library(
          w.define("test", ARGUMENTS, { "key DT_INT32" }, ""),
          w.define(
            "turn",
            ARGUMENTS,
            { "a:data:0 DT_FLOAT", next_key .. " DT_INT32" },
            v2("a", "Reduce", "v", "key", { inside = true })
              .. node("n", "Neg", { "key" }, { T = "DT_INT32" })
          )
        )
    end

    it("knows a key that a loop leaves unchanged", function()
      local lines = findings { looping(1, "key"), looping(2, "key") }
      assert.same(
        { "error missing_member 0:a", "error missing_member 1:a" },
        { lines[1], lines[2] }
      )
      assert.same(
        { "error nothing_matched", "unknown unknown_key 0:a 1:a" },
        (findings { looping(1, "n:y:0"), looping(2, "n:y:0") })
      )
    end)

    it("follows recursion once", function()
      local body = reduce("a", "v", 1) .. w.call("again", "f", { "a:data:0" })
      local library =
        w.library(w.define("f", { "v DT_FLOAT" }, { "again:output:0 DT_FLOAT" }, body))
      assert.same(
        { "unknown unknown_runs 0:a 1:a" },
        (findings(both(x .. w.call("c", "f", { "x" }) .. library)))
      )
    end)

    it("refuses calls that multiply without bound", function()
      local functions =
        { w.define("f0", { "v DT_FLOAT" }, { "a:data:0 DT_FLOAT" }, reduce("a", "v", 1)) }
      for i = 1, 60 do
        local body = w.call("a", "f" .. i - 1, { "v" })
          .. w.call("b", "f" .. i - 1, { "a:output:0" })
        functions[i + 1] = w.define("f" .. i, { "v DT_FLOAT" }, { "b:output:0 DT_FLOAT" }, body)
      end
      local done =
        w.check { x .. w.call("c", "f60", { "x" }) .. w.library(table.unpack(functions)) }
      assert.matches("too many calls", done.stderr)
      assert.are_not.equal(0, done.status)
    end)
  end)

  it("lets an unknown key stand for a missing member, on its own worker only", function()
    local hidden = x .. w.placeholder("k", "DT_INT32", {}) .. v2("u", "Reduce", "x", "k")
    assert.same(
      { "unknown unknown_key 1:u", "unknown unknown_partners 0:a" },
      (findings { one, hidden })
    )
    local lines = findings { hidden .. reduce("a", "x", 1) .. reduce("b", "x", 2), one }
    assert.equal("error missing_member 0:b", lines[1])
  end)
end)
