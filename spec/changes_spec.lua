local json = require "dkjson"
local Workspace = require "spec.support.workspace"

describe("a run's counts", function()
  local work
  setup(function()
    work = Workspace.new()
  end)
  teardown(function()
    work:remove()
  end)

  -- Returns the summary's line, after checking its numbers against those of diff.
  local function count(steps, input)
    local line = ("graft run %s %s -o out.pb"):format(steps, input)
    local counts = json.decode(work:expect(0, line .. " --json").stdout).steps[1].changes
    local diff = json.decode(work:sh(("graft diff %s out.pb --json"):format(input)).stdout)
    for _, what in ipairs { "nodes", "functions" } do
      for _, change in ipairs { "added", "removed", "changed" } do
        assert.equal(diff[what][change], counts[what .. "_" .. change], what .. " " .. change)
      end
    end
    return work:expect(0, line).stdout:match ": (.*)\n"
  end

  for edit, summary in pairs {
    ["graph:replace(a, graph:add(graft.op.Abs { x }))"] = "1 node changed",
    ["graph:replace(a, graph:add(graft.op.Neg { x }))"] = "no change",
    ["b:set_input(1, x) b:set_input(1, a) graph:add(graft.op.NoOp {})"] = "1 node added",
    ["b.device = '/cpu:0' a.name = 'c'"] = "1 node added, 1 removed, 1 changed",
    ["a.name = 'c' a.name = 'a'"] = "no change",
    ["a.name = 'c' b.name = 'a' a.name = 'b'"] = "3 nodes changed",
    ["b:add_control_input(x) b:set_inputs { x } graph:remove(a)"] = "1 node removed, 1 changed",
    ["graph:add_function('f'):add_argument('v', 'float')"] = "1 function added",
    ["graph:set_order { x, b, a, graph:node 'y' }"] = "2 nodes moved",
  } do
    it("are those of diff after " .. edit, function()
      work:step("edit.lua",
        "local x, a, b = graph:node 'x', graph:node 'a', graph:node 'b'\n" .. edit)
      assert.equal(summary, count("edit.lua", "in.pbtxt"))
    end)
  end

  it("are those of diff after the standard steps", function()
    for _, step in ipairs { "simplify", "remove_identity", "inline_functions" } do
      count(step, "$ROOT/docs/examples/mlp.pb")
      count(step, "$ROOT/docs/examples/pipeline.pb")
    end
  end)
end)
