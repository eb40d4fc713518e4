local graft = require "graft"
local testing = require "graft.testing"
local raises = require "spec.support.raises"
local op = graft.op

local SOURCE = "x = input(); a = Neg { x }; y = Tanh { a }; return y"

local function edit_everything(graph)
  local a = graph:node "a"
  graph:replace(a, graph:add(op.Square { a:input(1) }))
  graph:node("x").name = "renamed"
  graph:node("y").attr._note = "edited"
  graph:add_function "extra"
end

local function declining(reason)
  return function(graph)
    edit_everything(graph)
    graft.warn "withdrawn with the edits"
    graft.decline(reason)
  end
end

describe("a step", function()
  local graph, before
  before_each(function()
    graph = testing.graph(SOURCE)
    before = graph:serialize()
  end)

  it("keeps its edits when it succeeds", function()
    assert.same({ true }, { graph:run(edit_everything) })
    assert.equal("Square", graph:node("a").op)
  end)

  it("is undone when it declines", function()
    assert.same({ false, "not today" }, { graph:run(declining "not today") })
    assert.equal(before, graph:serialize())
  end)

  it("is undone when it fails, and its new nodes go stale", function()
    local added
    raises("halfway", function()
      graph:run(function()
        edit_everything(graph)
        added = graph:node "a"
        error "halfway"
      end)
    end)
    assert.equal(before, graph:serialize())
    assert.is_false(added.live)
    raises("has been removed, or its addition undone", function()
      return added.op
    end)
  end)

  it("fails at the line of an edit that it never puts right", function()
    raises("int32", function()
      graph:run(function()
        graph:node("a").attr.T = "int32"
      end)
    end)
    assert.equal(before, graph:serialize())
  end)

  it("may pass through a state that is wrong", function()
    graph:run(function()
      graph:node("a").attr.T = "double"
      graph:node("y").attr.T = "double"
      graph:node("x").attr.dtype = "double"
    end)
    assert.equal("double", graph:node("y").dtype)
  end)

  it("fails when it makes a cycle", function()
    raises("cycle", function()
      graph:run(function()
        graph:node("a"):set_input(1, graph:node "y")
      end)
    end)
    assert.equal(before, graph:serialize())
  end)

  it("cannot take back a decline with pcall", function()
    local is_done, reason = graph:run(function()
      pcall(declining "caught", graph)
    end)
    assert.same({ false, "caught" }, { is_done, reason })
    assert.equal(before, graph:serialize())
  end)

  it("goes on after an inner step has failed", function()
    graph:run(function()
      graph:node("x").device = "/cpu:0"
      assert.is_false((pcall(graph.run, graph, { edit_everything, error })))
    end)
    assert.same_graph(SOURCE:gsub("return y", "x.device = '/cpu:0'"), graph)
  end)

  it("cannot yield", function()
    local thread = coroutine.create(graph.run)
    local _, message = coroutine.resume(thread, graph, { edit_everything, coroutine.yield })
    assert.matches("yield", message)
    assert.equal(before, graph:serialize())
  end)

  it("says where an error that is no string came from", function()
    raises("a table value was raised", function()
      graph:run(function()
        error {}
      end)
    end)
  end)
end)

describe("combining steps", function()
  local graph, trace
  before_each(function()
    graph, trace = testing.graph(SOURCE), {}
  end)

  local function tracing(name)
    return function()
      trace[#trace + 1] = name
    end
  end

  it("runs a sequence in order, nested lists included", function()
    graph:run(graft.sequence { tracing "a", { tracing "b", { tracing "c" } }, tracing "d" })
    assert.same({ "a", "b", "c", "d" }, trace)
  end)

  it("stops and undoes a sequence at a decline", function()
    local steps = { edit_everything, graft.first_of {}, tracing "never" }
    assert.is_false((graph:run(steps)))
    assert.same({}, trace)
    assert.same_graph(SOURCE, graph)
  end)

  it("undoes a declined attempt and its warnings before the next", function()
    local function look()
      trace[1] = testing.diff(SOURCE, graph) or "same"
    end
    local _, said = testing.run(graft.first_of { declining "no", look, tracing "never" }, graph)
    assert.same({ "same" }, trace)
    assert.same({}, said)
  end)

  it("gives every reason when all decline", function()
    local _, reason = graph:run(graft.first_of {
      graft.pass "one" { run = declining "too big" },
      graft.pass "two" { run = declining "too small" },
    })
    assert.equal("one: too big; two: too small", reason)
  end)

  it("does not fall back after an error", function()
    assert.has_error(function()
      graph:run(graft.first_of { error, tracing "never" })
    end)
    assert.same({}, trace)
  end)

  it("repeats a fixpoint until a round changes nothing", function()
    graph:run(graft.fixpoint {
      tracing "round",
      function()
        local x = graph:node "x"
        x.attr._count = math.min((x.attr._count or 0) + 1, 3)
      end,
    })
    assert.equal(4, #trace)
  end)

  it("takes an assignment of the same value for no change", function()
    graph:run(graft.fixpoint {
      tracing "round",
      function()
        local y = graph:node "y"
        y.name, y.op, y.device, y.attr.T, y.attr._absent = y.name, y.op, y.device, y.attr.T, nil
        y:set_input(1, y:input(1))
        y:set_inputs(y:inputs())
        graph:replace_uses(y, y)
        graph:keep(y)
      end,
    })
    assert.equal(1, #trace)
  end)

  it("names the steps that keep a fixpoint going", function()
    local restless = graft.pass "restless" {
      run = function()
        graph:add(op.NoOp {})
      end,
    }
    raises("limit of 5 rounds; still changing the graph: restless", function()
      graph:run(graft.fixpoint { tracing "calm", restless, max_rounds = 5 })
    end)
  end)

  it("refuses what is not a step", function()
    raises("item 2 of a list of steps is nil", function()
      graft.sequence { print, nil, print }
    end)
    raises("got number", function()
      graft.first_of { 3 }
    end)
    raises("did you mean 'auto_shard'", function()
      return graft.passes.auto_shrad
    end)
    raises("graph:run(step) runs it", function()
      graft.passes.auto_shard(graph)
    end)
    raises("declined outside any step", function()
      graft.decline "here"
    end)
    raises("graft has no member 'sequnce'; did you mean 'sequence'", function()
      return graft.sequnce
    end)
  end)
end)

describe("parameters", function()
  local graph, seen = testing.graph(SOURCE), nil

  local function pass(name, params)
    return graft.pass(name) {
      params = params,
      run = function(_, given)
        seen = given
      end,
    }
  end

  local typed = pass("typed", {
    count = { type = "integer" },
    rate = { type = "number", default = 0.5 },
    mode = { default = "fast", choices = { "fast", "exact" } },
    names = { type = "list", default = { "a", "b" } },
    strict = { default = false },
    data = { type = "file", optional = true },
  })

  it("take their defaults", function()
    graph:run(typed, { count = 2.0 })
    local names = { "a", "b" }
    assert.same({ count = 2, rate = 0.5, mode = "fast", names = names, strict = false }, seen)
    assert.equal("integer", math.type(seen.count))
  end)

  it("can be bound to a step, and overridden by whoever runs it", function()
    local bound = typed { count = 1, names = "x, y", data = "bytes" }
    graph:run(bound, { count = 7 })
    assert.same({ 7, { "x", "y" }, "bytes" }, { seen.count, seen.names, seen.data })
    graph:run(bound)
    assert.equal(1, seen.count)
  end)

  it("do not change when the table that bound them does", function()
    local params = { count = 1 }
    local bound = typed(params)
    params.count = 2
    graph:run(bound)
    assert.equal(1, seen.count)
  end)

  it("reach one step when they carry its name", function()
    local steps = { pass("first", { n = { default = 0 } }), pass("last", { n = { default = 0 } }) }
    graph:run(steps, { n = 1, ["first.n"] = 2 })
    assert.equal(1, seen.n)
    graph:run(steps, { n = 1, ["last.n"] = 2 })
    assert.equal(2, seen.n)
  end)

  it("can be handed on whole", function()
    local outer = graft.pass "outer" {
      params = { count = { default = 4 }, other = { default = true } },
      run = function(_, params)
        graph:run(typed, params)
      end,
    }
    graph:run(outer)
    assert.equal(4, seen.count)
  end)

  for text, params in pairs {
    ["needs the integer parameter 'count'"] = {},
    ["expected integer, got string"] = { count = "3" },
    ["expected integer, got number"] = { count = 1.5 },
    ["expected boolean"] = { count = 1, strict = 1 },
    ["expected a list of strings"] = { count = 1, names = { 1 } },
    ["did you mean 'exact'"] = { count = 1, mode = "exakt" },
    ["did you mean 'count'"] = { cuont = 1 },
  } do
    it("are refused with: " .. text, function()
      raises(text, function()
        graph:run(typed, params)
      end)
    end)
  end

  for text, declaration in pairs {
    ["did you mean 'integer'"] = { type = "intger" },
    ["did you mean 'default'"] = { defualt = 1 },
    ["is not a whole number"] = { type = "integer", default = "many" },
    ["is not one of"] = { default = "c", choices = { "a", "b" } },
    ["cannot have a default"] = { type = "file", default = "some/path" },
    ["expected a table for parameter 'key'"] = 3,
  } do
    it("cannot be declared with: " .. text, function()
      raises(text, function()
        graft.pass "bad" { params = { key = declaration }, run = print }
      end)
    end)
  end
end)

describe("diagnostics", function()
  it("name the node and its function", function()
    local source = 'f = func({ "float" }, function(a) n = Neg { a }; return n end)'
    local _, said = testing.run(function(graph)
      graft.warn(graph:body("f"):node "n", "one")
      graft.note "two \27[31m"
      graft.fact("three", { names = { graph:body("f"):node "n" }, count = 1 })
    end, source)
    assert.same({
      { severity = "warning", function_name = "f", node = "n", text = "one" },
      { severity = "note", text = "two \\x1b[31m" },
      { severity = "fact", key = "three", text = '{"count":1,"names":["n"]}' },
    }, said)
  end)
end)
