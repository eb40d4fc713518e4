local Workspace = require "spec.support.workspace"

-- y = MatMul(Tanh(x), w), where w has `rows` rows and x has 3 columns. Past a few thousand nodes, a
-- run checks only what its edits reach.
local function graph_text(rows, padding)
  local float = 'attr { key: "%s" value { type: DT_FLOAT } }'
  local function input(name, height, width)
    local shape = 'attr { key: "shape" value { shape { dim { size: %d } dim { size: %d } } } }'
    local fields = float:format "dtype" .. shape:format(height, width)
    return ('node { name: "%s" op: "Placeholder" %s }'):format(name, fields)
  end
  local nodes = {
    input("x", 2, 3),
    input("w", rows, 4),
    ('node { name: "a" op: "Identity" input: "x" %s }'):format(float:format "T"),
    ('node { name: "b" op: "Tanh" input: "a" %s }'):format(float:format "T"),
    ('node { name: "y" op: "MatMul" input: ["b", "w"] %s }'):format(float:format "T"),
  }
  for i = 1, padding do
    nodes[#nodes + 1] = ('node { name: "n%d" op: "NoOp" }'):format(i)
  end
  return table.concat(nodes, "\n")
end

local NAMES = [[
local op, x, w, a, b, y = graft.op, graph:node "x", graph:node "w", graph:node "a", graph:node "b",
  graph:node "y"
]]

for size, padding in pairs { small = 0, large = 6000 } do
  describe("a run on a " .. size .. " graph", function()
    local work
    setup(function()
      work = Workspace.new()
      work:write("sound.pbtxt", graph_text(3, padding))
      work:write("faulty.pbtxt", graph_text(5, padding))
    end)
    teardown(function()
      work:remove()
    end)

    local function run(status, input, edit, options)
      work:step("edit.lua", NAMES .. edit)
      local line = "rm -f out.pb; graft run edit.lua %s %s.pbtxt -o out.pb"
      local done = work:expect(status, line:format(options or "", input))
      assert.equal(status == 0, work:read "out.pb" ~= nil)
      return done.stderr
    end

    for edit, culprit in pairs {
      ["graph:add(op.Transpose { x, { 2, 1, 0 } })"] = "'Transpose' (Transpose)",
      ["graph:insert_after(x, op.Transpose { x, { 1, 0 } })"] = "'y' (MatMul)",
      ["x.attr.shape = { 2, 7 }"] = "'y' (MatMul)",
      ["a:set_input(1, w) graph:replace(a, w) "] = "'y' (MatMul)",
      ["graph:replace(b, graph:add(op.Mul { a, { 1, 1 } }))"] = "'b' (Mul)",
      ["y.attr.transpose_a = true"] = "'y' (MatMul)",
      ["y.attr._class = { 'loc:@gone' }"] = "'y' (MatMul): it is colocated",
      ["graph:add(op.NoOp {}:named 'a b')"] = "'a b' (NoOp)",
      ["graph:add(graft.constant(1)).attr.dtype = 'float'"] = "'Const' (Const): its value is int32",
    } do
      it("fails when it adds an error with " .. edit, function()
        local message = "the result would have a new error: node " .. culprit
        assert.matches(message, run(1, "sound", edit), 1, true)
      end)
    end

    it("does not take a step's word that it keeps shapes", function()
      run(1, "sound", [[graph:run(graft.pass "liar" {
        keeps_shapes = true, run = function() b:set_input(1, w) end })]])
    end)

    it("undoes an entry at the prompt that adds an error", function()
      local entry = [[echo 'graph:node("x").attr.shape = { 2, 7 }']]
      local done = work:expect(1, entry .. " | graft repl sound.pbtxt -o typed.pb")
      assert.matches("a new error: node 'y'", done.stderr)
      assert.is_nil(work:read "typed.pb")
    end)

    it("lets a later step mend what an earlier one broke", function()
      work:step("mend.lua", "graph:node('w').attr.shape = { 7, 4 }")
      assert.equal("", run(0, "sound", "x.attr.shape = { 2, 7 }", "mend.lua"))
    end)

    it("warns once of an error that the input had, wherever that has gone", function()
      local printed = run(0, "faulty", "x.attr.shape = { 8, 3 } y.name = 'z'", "remove_identity")
      assert.matches("^graft: warning: node 'z': the input has an error[^\n]*\n$", printed)
      assert.equal("", run(0, "faulty", "w.attr.shape = { 3, 4 }"))
    end)

    it("fails at a new error beside an old one", function()
      assert.matches("'Transpose'", run(1, "faulty", "graph:add(op.Transpose { x, { 0 } })"))
      local alike = "y:set_input(1, x) graph:add(op.MatMul { x, w })"
      assert.matches("a new error: node 'MatMul'", run(1, "faulty", alike))
    end)
  end)
end
