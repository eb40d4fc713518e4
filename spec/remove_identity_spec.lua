local graft = require "graft"
require "graft.testing"

local step = graft.passes.remove_identity

local function rewrites(before, after)
  assert.rewrites(step, "x = input() " .. before, "x = input() " .. after)
end

local function leaves_alone(text)
  assert.leaves_alone(step, "x = input() " .. text)
end

describe("remove_identity", function()
  it("removes a chain, whatever output it starts from", function()
    local split = "s = Split { 0, x, num_split = 2 } "
    rewrites(split .. "i = Identity { Identity { s:output(1) } } return Sub { i, i }",
      split .. "return Sub { s:output(1), s:output(1) }")
  end)

  it("reaches a function's results", function()
    rewrites("f = func({ 'float' }, function(a) return Identity { a }, Identity { Neg { a } } end)",
      "f = func({ 'float' }, function(a) return a, Neg { a } end)")
  end)

  it("keeps what is or may be an output", function()
    leaves_alone "i = Identity { x } return i, Neg { i }"
    leaves_alone "i = Identity { x }"
  end)

  it("keeps one with control edges", function()
    leaves_alone "c = NoOp {} i = Identity { x } i:add_control_input(c) return Neg { i }"
  end)

  it("keeps the pivot of a branch, but not a plain value in it", function()
    local branch = [[
      p = input "bool"
      s = Switch { x, p }
      pivot = Identity { s:output(1) }
      c = scalar(1.0) c:add_control_input(pivot)
    ]]
    rewrites(branch .. "return Merge { Identity { s }, c }", branch .. "return Merge { s, c }")
  end)

  it("keeps the read of a reference variable", function()
    local read = "v = VariableV2 { dtype = 'float', shape = {} } read = Identity { v } "
    rewrites(read .. "return Neg { Identity { read } }", read .. "return Neg { read }")
  end)

  it("keeps a move to another device", function()
    leaves_alone "return Neg { Identity { x }:on '/device:GPU:0' }"
    rewrites("x.device = '/cpu:0' return Neg { Identity { x }:on '/cpu:0' }",
      "x.device = '/cpu:0' return Neg { x }")
  end)

  it("keeps one that is colocated with another node, or marked for a compiler", function()
    leaves_alone "z = input() return Neg { Identity { x, _class = { 'loc:@z' } } }"
    leaves_alone "return Neg { Identity { x, _tpu_input_identity = true } }"
    rewrites("return Neg { Identity { x, _class = { 'loc:@x' } } }", "return Neg { x }")
  end)
end)
