local Workspace = require "spec.support.workspace"

describe("graft repl", function()
  local here
  before_each(function()
    here = Workspace.new()
  end)
  after_each(function()
    here:remove()
  end)

  local function enter(status, entries, options)
    here:write("entries", entries)
    return here:expect(status, "graft repl in.pbtxt " .. (options or "") .. " <entries")
  end

  it("prints what expressions give", function()
    local done = enter(0, [[
      graph:node "a"
      graph:nodes "Neg"
      { 1, name = "two\n" }, nil
      1 +
        2
      for i = 1, 2 do
        print(i)
      end]])
    assert.equal([[
a = Neg(x) {T = float}
{
  a = Neg(x) {T = float}
  b = Neg(a) {T = float}
}
{ 1, name = "two\n" }	nil
3
1
2
]], done.stdout)
  end)

  it("keeps variables, local ones too, and has ops in scope", function()
    local done = enter(0, "local x = graph:node 'x'\nn = graph:add(Square { x })\nn.op\n")
    assert.equal('-- 1 node added\n"Square"\n', done.stdout)
  end)

  it("undoes entries one by one, to the same bytes", function()
    here:expect(0, "graft convert in.pbtxt -o start.pb && graft run rules.lua in.pbtxt -o one.pb")
    enter(0, [[
      run "rules.lua"
      graph:node("y").name = "z"; graft.note "renamed"
      graph
      :undo
      :save first.pb
      undo()
    ]], "-o last.pb")
    assert.equal(here:read "one.pb", here:read "first.pb")
    assert.equal(here:read "start.pb", here:read "last.pb")
  end)

  it("undoes an entry that fails, goes on, and then writes nothing", function()
    local done = enter(1, [[
      graph:node("y").name = "z"; error "halfway"
      graph:node("a"):set_input(1, graph:node "y")
      graph:node "a"
      :undo
      :frobnicate
      if true then]], "-o out.pb")
    assert.equal("a = Neg(x) {T = float}\n", done.stdout)
    assert.matches("halfway.*cycle.*nothing to undo.*no command.*not complete", done.stderr)
    assert.is_nil(here:read "out.pb")
  end)

  it("gives each entry the limits and the sandbox", function()
    local done = enter(1, "while true do end\nos\n", "--time-limit 0.2")
    assert.matches("time limit", done.stderr)
    assert.equal("nil\n", done.stdout)
    assert.equal("true\n", enter(0, "os.time() > 0", "--trust").stdout)
  end)

  it("keeps the names that it is asked to", function()
    local entries = "graph:replace(graph:node 'b', graph:node 'x')\ngraph:node 'b'"
    assert.matches("b = Identity(x)", enter(0, entries, "--keep b").stdout, 1, true)
  end)

  it("shows a name's control characters as escapes", function()
    here:write("in.pbtxt", [[node { name: "a\033[2J" op: "NoOp" }]])
    assert.not_matches("\27", enter(0, "graph:nodes()\ngraph:sorted_nodes()[1].name").stdout)
  end)

  it("stops at :quit", function()
    assert.equal("1\n", enter(0, "1\n:quit\n2\n").stdout)
  end)

  it("edits, completes and recalls lines on a terminal", function()
    -- Keys are typed only once the prompt is there, as the terminal would edit earlier ones itself.
    here:write("type", [[
      after() { until [ "$(grep -c 'graft> ' screen)" -ge "$1" ]; do sleep 0.05; done; }
      after 1; printf 'graph:sorted_n\t()[1].op .. 13\033[D2\r'
      after 2; printf '\033[A\r'
      after 3; printf 'abandoned\003'
      after 4; printf ':quit\r']])
    here:expect(0, ": >screen; timeout 60 sh type | "
      .. "timeout 60 script -qfec 'exec graft repl in.pbtxt' /dev/null >screen")
    assert.equal(2, select(2, here:read("screen"):gsub('"Placeholder123"', "")))
  end)
end)
