local graft = require "graft"
local testing = require "graft.testing"
local raises = require "spec.support.raises"
local op = graft.op

local SOURCE = [[
  twice = func({ "float" }, function(a) sum = AddV2 { a, a }; return sum end)
  x = input("float", { 2, 2 })
  check = NoOp {}
  parts = Unpack { x, num = 2 }
  _ENV["block/sum"] = AddV2 { parts, parts:output(1) }
  call = PartitionedCall { _ENV["block/sum"], f = twice, Tout = { "float" } }
  y = Neg { call }
  y:add_control_input(check)
  return y
]]

local function names(items)
  local all = {}
  if type(items) == "function" then
    for node in items do
      all[#all + 1] = node.name
    end
  end
  for i, item in ipairs(type(items) == "table" and items or {}) do
    all[i] = item.name
  end
  return table.concat(all, " ")
end

describe("the Lua API", function()
  local graph, x, parts, sum, y, twice
  before_each(function()
    graph = testing.graph(SOURCE)
    x, parts, y = graph:node "x", graph:node "parts", graph:node "y"
    sum, twice = graph:node "block/sum", graph:body "twice"
  end)

  describe("finds", function()
    it("nodes in every body, or in one", function()
      assert.equal("block/sum sum", names(graph:nodes "AddV2"))
      assert.equal("sum", names(twice:nodes()))
      assert.equal("", names(graph:nodes "Relu"))
      assert.same({ graph.main, twice }, graph:bodies())
      assert.same({ twice }, graph:functions())
    end)

    it("nil for a name that is absent", function()
      assert.is_nil(graph:node "sum")
      assert.is_nil(graph:value "absent:1")
      assert.is_nil(graph:value "parts:2")
      assert.is_nil(graph:body "absent")
      assert.is_nil(y:input(2))
    end)

    it("the same object each time, so that it can be a key", function()
      assert.is_true(rawequal(graph:value "parts:1", sum:input(2)))
      assert.is_true(rawequal(parts, sum:input(2).node))
      assert.is_true(parts == sum:input(1))
      assert.is_false(parts == sum:input(2))
    end)

    it("the same object among many thousands, whichever of them are dropped", function()
      local count, names_of = 10000, {}
      local function handles(name)
        local node = graph:node(name)
        return { node, node:output(0), node:output(1), node.attr }
      end
      for i = 1, count do
        local name = graph:add(op.Unpack { x, num = 2 }).name
        for _, handle in ipairs(i % 3 > 0 and handles(name) or {}) do
          names_of[handle] = name
        end
      end
      collectgarbage()
      local found, matched = 0, 0
      for node in graph:nodes "Unpack" do
        for _, handle in ipairs(handles(node.name)) do
          found = found + (names_of[handle] == node.name and 1 or 0)
        end
      end
      graph:run(graft.rule "count" {
        match = op.Unpack { "x" },
        report = function(m) matched = matched + (names_of[m.root] == m.root.name and 1 or 0) end,
      })
      assert.equal(count - count // 3, matched)
      assert.equal(4 * matched, found)
    end)

    it("edges of either kind, in either direction", function()
      assert.equal("parts parts:1", names(sum:inputs()))
      assert.equal("parts:1", sum:input("y").name)
      assert.equal("block/sum", names(parts:consumers()))
      assert.equal("check", names(y:control_inputs()))
      assert.equal("", names(graph:node("check"):consumers()))
      assert.equal("y", names(graph:node("check"):control_consumers()))
      assert.equal("", names(y:consumers()))
    end)

    it("what is known of a value", function()
      local value = parts:output(1)
      assert.same({ 1, "float", { 2 } }, { value.index, value.dtype, value.shape })
      assert.is_nil(value.constant)
      assert.equal(3, graph:add(graft.scalar(3, "int32")).constant:item())
    end)

    it("scopes by whole parts or by glob", function()
      assert.is_true(sum:in_scope "block" and sum:in_scope "block/" and sum:in_scope "b*k")
      assert.is_false(sum:in_scope "bloc" or x:in_scope "block")
    end)

    it("only the nodes that were there when a loop began, and still are", function()
      local seen = {}
      for node in graph.main:nodes() do
        seen[#seen + 1] = node
        graph:add(op.NoOp {})
        if node == x then
          graph:remove(graph:node "check")
        end
      end
      assert.equal("x parts block/sum call y", names(seen))
    end)
  end)

  describe("attributes", function()
    it("keep their value through a file", function()
      local values = {
        _s = "a\0b", _i = math.mininteger, _f = 0.25, _b = false, _ints = { 1, 2 },
        _floats = { 1, 0.5 }, _strings = { "a" }, _shapes = { { 1, -1 }, { unknown_rank = true } },
        _func = { name = "twice", attr = { n = 1 } }, _tensor = graft.tensor { 1, 2 }, _none = {},
      }
      for name, value in pairs(values) do
        x.attr[name] = value
      end
      for _, encoding in ipairs { "binary", "text" } do
        local loaded = graft.parse(graph:serialize(encoding)):node "x"
        for name, value in pairs(values) do
          assert.same(value, loaded.attr[name])
        end
      end
    end)

    it("read as their default when omitted", function()
      parts.attr.axis = 1
      parts.attr.axis = nil
      assert.equal(0, parts.attr.axis)
      assert.is_false(parts:has_attr "axis")
      assert.is_nil(parts.attr.strides)
    end)

    it("are copies when they are lists", function()
      x.attr.shape[1] = 5
      assert.same({ 2, 2 }, x.attr.shape)
    end)

    it("take a type that no definition gives", function()
      x.attr._type = graft.attr("type", "int64")
      assert.matches("type: DT_INT64", graph:serialize "text")
    end)
  end)

  describe("edits", function()
    it("names, ops, devices and inputs", function()
      sum.name, sum.op, sum.device = "difference", "Sub", "/cpu:0"
      sum:set_input(1, x)
      assert.matches('difference = Sub(x, parts:1) {T = float} on "/cpu:0"', testing.format(graph),
        1, true)
      assert.equal("difference", graph:node("call"):input(1).name)
    end)

    it("and keeps a kept name alive", function()
      graph:run(function()
        graph:replace(y, y:input(1))
      end)
      assert.equal("y = Identity(call, ^check)", tostring(graph:node "y"))
    end)

    it("the body of the values that it is given", function()
      local old = twice:node "sum"
      graph:replace(old, graph:add(op.Mul { old:input(1), 2 }))
      assert.equal("Mul", twice:results()[1]:input(1).node.op)
      assert.equal("Mul", twice:node("sum").op)
    end)

    it("functions", function()
      local copy = graph:clone_function(twice, "copy")
      graph:node("call").attr.f = copy
      graph:remove_function(twice)
      assert.same({ copy }, graph:functions())
      local results = graph:copy_in(copy, { x })
      assert.equal("copy/sum = AddV2(x, x)", tostring(results[1].node))
    end)
  end)

  describe("refuses, and changes nothing for", function()
    local other = testing.graph "z = input()"
    local MISTAKES = {
      ["a method is called with a colon"] = function() graph.node "x" end,
      ["expected string, got number"] = function() graph:node(1) end,
      ["did you mean 'Neg'"] = function() graph:nodes "neg" end,
      ["did you mean 'inputs'"] = function() y:inptus() end,
      ["its .node has"] = function() return y:input(1).op end,
      ["inputs count from 1"] = function() y:input(0) end,
      ["outputs count from 0"] = function() y:output(1) end,
      ["'body' cannot be assigned"] = function() y.body = twice end,
      ["build it first"] = function() y:set_input(1, graft.op.Neg { x }) end,
      ["has no such input"] = function() y:set_input(2, x) end,
      ["expected node or value, got nil"] = function() y:set_input(1, graph:node "absent") end,
      ["belongs to another body"] = function() y:set_input(1, twice:node "sum") end,
      ["belongs to another graph"] = function() graph:replace_uses(x, other:node "z") end,
      ["did you mean 'axis'"] = function() parts.attr.axes_ = 1 end,
      ["expected int, got a fraction"] = function() parts.attr.axis = 0.5 end,
      ["there is no dtype 'flaot'"] = function() x.attr.dtype = "flaot" end,
      ["must be a whole number"] = function() x.attr.shape = { "two" } end,
      ["'x'"] = function() y.name = "x" end,
      ["'a b'"] = function() y.name = "a b" end,
      ["'parts'"] = function() graph:remove(x) end,
      ["'call'"] = function() graph:remove_function(twice) end,
      ["cycle"] = function() sum:set_input(1, y) end,
      ["takes 1 arguments, not 0"] = function() graph:copy_in(twice, {}) end,
      ["got the main graph"] = function() graph.main:add_argument("a", "float") end,
      ["number expected"] = function() y:input {} end,
      ["absent.pb"] = function() graft.load "absent.pb" end,
    }
    for text, mistake in pairs(MISTAKES) do
      it("the mistake behind: " .. text, function()
        local before = graph:serialize()
        raises(text, mistake)
        assert.equal(before, graph:serialize())
      end)
    end

    it("a removed node, by any of its handles", function()
      local node = graph:add(op.Neg { x })
      local value, attrs = node:output(0), node.attr
      graph:remove(node)
      raises("has been removed", function() return node.name end)
      raises("has been removed", function() y:set_input(1, value) end)
      raises("has been removed", function() return attrs.T end)
      assert.equal("Neg (removed)", tostring(node))
    end)
  end)

  it("keeps a graph alive while one of its nodes is", function()
    local node = testing.graph(SOURCE):node "y"
    collectgarbage()
    collectgarbage()
    assert.equal("call", node:input(1).name)
  end)
end)
