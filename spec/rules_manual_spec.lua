-- Runs each program of docs/rules.md.
local graft = require "graft"
local shell = require "spec.support.shell"
local testing = require "graft.testing"

local INPUTS =
  "x = input 'half' z = input() w = input('float', { 64, 64 }) v = input('float', { 64, 64 }) "

-- In the order of the page: a graph, and what the program makes of it or says of it.
local CASES = {
  { "y = Mul { Mul { 1, x }, x }", "y = Square { x }" },
  { "y = Relu6 { x }", "y = Minimum { Maximum { x, scalar(0, 'half') }, scalar(6, 'half') }" },
  {
    "y = Relu { BiasAdd { MatMul { z, w }, Sum { v, 0 } } }",
    "y = _FusedMatMul { z, w, Sum { v, 0 }, num_args = 1, fused_ops = { 'BiasAdd', 'Relu' }, "
      .. "transpose_b = false }",
  },
  { "y = Mul { 2, Mul { x, { 3, 4 } } }", "y = Mul { x, { 6, 8 } }" },
  { "y = AddN { w, v, ZerosLike { v } }", "y = AddN { v, w }", says = "sign of zero" },
  { "y = Add { w, Identity { Neg { AddV2 { Neg { v }, w } } } }", "y = Sub { w, Sub { w, v } }" },
  {
    "y = Sub { MatMul { z, w }, MatMul { z, v } }",
    "s = Split { 1, MatMul { z, ConcatV2 { w, v, 1 } }, num_split = 2 } y = Sub { s, s:output(1) }",
  },
  { "l = Log { z } y = Neg { l }", "y = Neg { CheckNumerics { Log { z }, message = 'l' } }" },
  { "y = Log { Softmax { x } }", says = "use LogSoftmax" },
  { "y = Relu { x }", "y = Maximum { x, 0 }" },
}

describe("the manual for writing rules", function()
  local programs = {}
  for text in shell.read "docs/rules.md":gmatch "```lua\n(.-)```" do
    programs[#programs + 1] = text
  end

  it("has a case for each program", function()
    assert.equal(#CASES, #programs)
  end)

  for i, case in ipairs(CASES) do
    it("is right about " .. case[1], function()
      local step = graft.sequence { assert(load(programs[i]))() }
      local graph, diagnostics = testing.run(step, INPUTS .. case[1])
      assert.same_graph(INPUTS .. (case[2] or case[1]), graph)
      assert.equal(case.says, diagnostics[1] and diagnostics[1].text:match(case.says or ".*"))
    end)
  end
end)
