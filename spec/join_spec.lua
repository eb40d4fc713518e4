local graft = require "graft"
local testing = require "graft.testing"
local Workspace = require "spec.support.workspace"

describe("graft join", function()
  local space
  before_each(function()
    space = Workspace.new()
  end)
  after_each(function()
    space:remove()
  end)

  local function write(models)
    for name, source in pairs(models) do
      testing.graph(source):save(("%s/%s.pb"):format(space.folder, name))
    end
  end

  local function load(name)
    return graft.load(space.folder .. "/" .. name)
  end

  local function keys(side)
    local found = {}
    for i, tensor in ipairs(load("out"):signatures()[1][side]) do
      found[i] = tensor.key
    end
    return found
  end

  local function results(inputs, name)
    local found = {}
    for key, tensor in pairs(load(name or "out"):eval { inputs = inputs }) do
      found[key] = tensor:values()[1]
    end
    return found
  end

  local function assert_refused(status, words, message)
    local done = space:expect(status, "graft join -o out " .. words)
    assert.matches(message, done.stderr, 1, true)
    space:expect(1, "test -e out")
  end

  local DOUBLE = 'x = input("float", {}) y = Mul { x, 2 }'
  local SPLIT = 'x = input("float", {}) low = Sub { x, 1 } high = AddV2 { x, 1 }'

  it("feeds the only output to the only input, and keeps the names of the ends", function()
    write { a = DOUBLE, b = 'x = input("float", {}) y = AddV2 { x, 1 }' }
    assert.equal("", space:expect(0, "graft join a.pb b.pb a.pb -o out.pb").stderr)
    assert.same({ y = 14 }, results({ x = 3 }, "out.pb"))
    assert.equal("AddV2", load("out.pb"):node("b/y").op)
    space:expect(0, "graft join a.pb - a.pb -o - < b.pb > pipe.pb && graft compare out.pb pipe.pb")
  end)

  it("connects by key, also past a model, and leaves the other ends open", function()
    write {
      a = SPLIT,
      b = 'low = input("float", {}) gain = input("float", {})'
        .. " p = Mul { low, gain } q = Neg { low }",
      c = 'p = input("float", {}) high = input("float", {}) y = Sub { p, high }',
    }
    space:expect(0, "graft join a.pb b.pb c.pb -o out")
    assert.same({ { "gain", "x" }, { "q", "y" } }, { keys "inputs", keys "outputs" })
    assert.same({ q = -2, y = 16 }, results { x = 3, gain = 10 })
  end)

  it("keeps open ends with one key apart, unless they are connected", function()
    write { a = SPLIT, b = 'low = input("float", {}) x = input("float", {}) high = Mul { low, x }' }
    local done = space:expect(0, "graft join a.pb b.pb -o out")
    assert.matches("the input 'x' of b.pb is now 'b_x'", done.stderr, 1, true)
    assert.same({ a_high = 4, high = 20 }, results { x = 3, b_x = 10 })
    space:expect(0, "graft join a.pb b.pb --connect x=x -o out --force")
    assert.same({ a_high = 4, high = 6 }, results { x = 3 })
  end)

  it("follows --connect between the nearest models, or those that it names", function()
    write { a = SPLIT, b = DOUBLE, c = DOUBLE }
    space:expect(0, "graft join a.pb b.pb c.pb --connect 'high = x' -o out")
    assert.same({ low = 2, y = 16 }, results { x = 3 })
    space:expect(0, "graft join a.pb b.pb c.pb --connect high=x --connect a/low=c/x -o out")
    assert.same({ b_y = 8, y = 4 }, results { x = 3 })
  end)

  it("connects inner values", function()
    local deep = 'x = input("float", {}) inner = Mul { x, 2 } y = AddV2 { inner, 1 }'
    write { a = deep, b = 'inner = Neg { Neg { constant(5.0) } } z = Mul { inner, 10 }' }
    space:expect(0, "graft join a.pb b.pb --connect inner:0=inner -o out")
    assert.same({ y = 7, z = 60 }, results { x = 3 })
  end)

  it("passes on a value that a model only forwards", function()
    write { a = DOUBLE, b = DOUBLE }
    space:expect(0, "graft run set_signature b.pb -D inputs=x -D outputs=same=x -o forward")
    space:expect(0, "graft join a.pb forward b.pb -o out && graft join a.pb forward -o short")
    assert.same({ { y = 12 }, { same = 6 } }, { results { x = 3 }, results({ x = 3 }, "short") })
  end)

  it("takes the signature that is asked for, and does not guess among several", function()
    write { a = SPLIT, b = DOUBLE }
    space:expect(0, [[graft run set_signature a.pb -D signature=up -D outputs=high -o one &&
      graft run set_signature one -D signature=down -D outputs=low -o two]])
    assert_refused(2, "two b.pb", "one of its signatures with --signature: 'down', 'up'")
    assert_refused(2, "one b.pb --signature down", "'down' applies to none of the models")
    space:expect(0, "graft join two b.pb --signature down -o out && graft join one b.pb -o only")
    assert.same({ { y = 4 }, { y = 8 } }, { results { x = 3 }, results({ x = 3 }, "only") })
  end)

  it("refuses types and shapes that do not fit", function()
    write {
      a = 'x = input("float", { -1, 3 }) y = Neg { x }',
      whole = 'n = input("int32", { -1, 3 }) y = Neg { n }',
      wide = 'w = input("float", { -1, 4 }) y = Neg { w }',
      open = 'x = input("float") y = AddV2 { x, { 1, 2 } }',
    }
    local gives = "a.pb gives 'y' as float[?,3], but "
    assert_refused(1, "a.pb whole.pb", gives .. "whole.pb takes 'n' as int32[?,3]")
    assert_refused(1, "a.pb wide.pb", gives .. "wide.pb takes 'w' as float[?,4]")
    assert_refused(1, "a.pb open.pb", "sizes 3 and 2 cannot be broadcast")
  end)

  it("says what it could not connect", function()
    write { a = SPLIT, b = DOUBLE }
    assert_refused(2, "a.pb b.pb", "nothing feeds b.pb: a.pb gives 'high', 'low'; b.pb takes 'x'")
    assert_refused(2, "a.pb b.pb --connect hihg=x", "no model has an output 'hihg'")
    assert_refused(2, "a.pb b.pb --connect high", "a connection reads OUTPUT=INPUT")
    assert_refused(2, "a.pb b.pb --connect high=x --connect low=x", "b.pb is connected twice")
    assert_refused(2, "a.pb", "too few arguments")
  end)

  it("refuses variables without values, and leaves its inputs alone", function()
    space:expect(0, [[cp -r "$ROOT"/spec/fixtures/graphs/model . && cp -r model copy &&
      graft run prune model -D outputs=StatefulPartitionedCall -o model.meta && rm -f model.index]])
    assert_refused(1, "in.pbtxt model.meta", "model.meta comes without a value for its variable")
    space:expect(2, "graft join in.pbtxt model -o model")
    space:expect(2, "graft join in.pbtxt model -o -")
    space:expect(0, "graft join in.pbtxt model -o out && diff -r model copy")
  end)
end)
