local json = require "dkjson"
local shell = require "spec.support.shell"
local Workspace = require "spec.support.workspace"

local function holds(text, part)
  assert.matches(part, text, 1, true)
end

describe("the command", function()
  local here
  before_each(function() here = Workspace.new() end)
  after_each(function() here:remove() end)

  local function refuses(line, part)
    local done = here:expect(2, line)
    assert.matches("^graft: error: ", done.stderr)
    holds(done.stderr, part)
    assert.equal("", done.stdout)
  end

  local function command_names()
    local names = {}
    local list = here:expect(0, "graft --help").stdout:match "Commands:(.-)\n\n"
    for name in list:gmatch "\n  (%a+)" do
      names[#names + 1] = name
    end
    assert.is_true(#names >= 10)
    return names
  end

  describe("explains itself", function()
    it("with its version", function()
      assert.matches("^graft %d+%.%d+%.%d+\n$", here:expect(0, "graft --version").stdout)
    end)

    it("with help, examples and a page of the manual for each command and option", function()
      local page = shell.read "docs/command-line.md"
      local manual = here:expect(0, "graft help --manual").stdout:gsub("\\%-", "-")
      for _, name in ipairs(command_names()) do
        local help = here:expect(0, "graft " .. name .. " --help").stdout
        assert.equal(help, here:expect(0, "graft help " .. name).stdout)
        assert.matches("\nExamples:\n  # [^\n]+\n  graft " .. name, help)
        holds(page, "graft " .. name)
        for option in help:gmatch "\n  [-%a, ]-(%-%-[%a-]+)" do
          holds(page, option)
          holds(manual .. "--help", option)
        end
      end
    end)

    it("with completion for bash", function()
      local function complete(words)
        here:write("try.bash", ([[
          source "$ROOT/src/cli/completion.bash"
          COMP_WORDS=(graft %s) && COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
          _graft && echo "${COMPREPLY[*]}"]]):format(words))
        return here:expect(0, "bash try.bash").stdout
      end
      assert.equal("convert\n", complete "conv")
      assert.equal("--explain\n", complete "run --exp")
      assert.equal("auto_shard\n", complete "run auto_s")
      assert.equal("\n", complete "run the") -- A word of the descriptions.
      assert.equal("rules.lua\n", complete "run rules.")
      assert.equal("Softsign SoftsignGrad\n", complete "ops Softsi")
    end)
  end)

  it("refuses bad usage, and suggests what was meant", function()
    refuses("graft", "--help")
    refuses("graft covnert in.pbtxt", "did you mean 'convert'?")
    refuses("graft run rules.lua in.pbtxt --explian", "did you mean '--explain'?")
    refuses("graft convert in.pbtxt -output out.pb", "did you mean '--output'?")
    refuses("graft run auto_shrad in.pbtxt", "did you mean 'auto_shard'?")
    refuses("graft run auto_shard in.pbtxt -D num_workers=2 -D indx=1", "'index'")
    refuses("graft run rules.lua in.pbtxt -D nothing", "key=value")
    refuses("graft run rules.lua in.pbtxt --keep yy", "'yy'")
    refuses("graft run rules.lua", "usage: graft run STEP... IN")
    refuses("graft run rules.lua in.pbtxt -o", "--output needs a value")
    refuses("graft run rules.lua in.pbtxt -o a.pb -o b.pb", "twice")
    refuses("graft run rules.lua in.pbtxt --json=yes", "takes no value")
    refuses("graft run rules.lua in.pbtxt --time-limit soon", "'soon'")
    refuses("graft run rules.lua in.pbtxt --memory-limit -1", "'-1'")
    refuses("graft run rules.lua absent.pb", "absent.pb")
    refuses("graft run absent.lua in.pbtxt", "absent.lua")
    refuses("graft convert in.pbtxt", "-o OUT is missing")
    refuses("graft info in.pbtxt in.pbtxt", "too many")
    refuses("graft convert in.pbtxt out.pb", "'out.pb' is one argument too many; the output goes")
    refuses("graft --json info in.pbtxt", "the command comes before '--json'")
    refuses("graft rules.lua in.pbtxt", "steps go after 'graft run'")
    refuses("graft run in.pbtxt rules.lua", "the graph comes last")
    refuses("graft run in.pbtxt auto_shard", "'in.pbtxt' is not a step")
    refuses("graft run rules.lua in.pbtxt out.pb", "the output goes after -o")
    refuses("mkdir model && graft run rules.lua model out", "'model' is not a step")
    refuses("graft run auto_shard in.pbtxt -D num_workers=2 index=1", "write -D index=1")
    refuses("graft run auto_shard in.pbtxt --index 1", "-D index=VALUE")
    refuses("graft check in.pbtxt in.pbtxt", "--workers")
    refuses("graft diff - -", "only once")
    refuses("graft \"$(printf 'a\\033[2Jb')\"", "a\\x1b[2Jb")
  end)

  it("takes options anywhere and in each spelling", function()
    here:expect(0, "graft run rules.lua in.pbtxt -o a.pb && cp in.pbtxt ./-odd")
    here:expect(0, "graft run --output=b.pb rules.lua --keep=y in.pbtxt && cmp a.pb b.pb")
    here:expect(0, "graft run -oc.pb -- rules.lua -odd && cmp a.pb c.pb")
    here:expect(0, "cp in.pbtxt n=1 && graft run rules.lua n=1 -o=d.pb && cmp a.pb d.pb")
  end)

  it("takes a step's name for the step, though a folder has it too", function()
    here:expect(0, "mkdir remove_identity && graft run remove_identity in.pbtxt")
  end)

  describe("runs steps", function()
    it("and sums up each in a line", function()
      local done = here:expect(0, "graft run rules.lua rules.lua in.pbtxt -o out.pbtxt")
      assert.matches("^%S+: 2 nodes removed, 1 changed %(double_negation x1; 1 verified%)\n"
        .. "%S+: no change\n$", done.stdout)
      assert.equal("", done.stderr)
      assert.not_matches("Neg", here:read "out.pbtxt")
      assert.equal("", here:expect(0, "graft run -q rules.lua in.pbtxt").stdout)
    end)

    it("in a pipe, with the summary out of its way", function()
      local done = here:expect(0, "cat in.pbtxt | graft run rules.lua - -o - --json")
      here:expect(0, "graft run rules.lua in.pbtxt -o out.pbtxt")
      assert.equal(here:read "out.pbtxt", done.stdout)
      assert.equal("done", json.decode(done.stderr).status)
      local named = here:expect(0, "graft run rules.lua in.pbtxt -o /dev/stdout")
      assert.equal(done.stdout, named.stdout)
    end)

    it("keeping the names it is told to", function()
      here:expect(0, "graft run rules.lua in.pbtxt --keep a --keep b -o out.pbtxt")
      holds(here:read "out.pbtxt", 'name: "a"')
      holds(here:read "out.pbtxt", 'name: "b"')
    end)

    it("and reports as JSON, also on failure", function()
      here:step("warn.lua", [[graft.warn(graph:node "y", 'say "why"')]])
      local done = here:expect(0, "graft run rules.lua warn.lua in.pbtxt --json")
      local report = json.decode(done.stdout)
      assert.equal(2, report.steps[1].changes.nodes_removed)
      assert.same({ { name = "double_negation", fired = 1, verified = 1 } }, report.steps[1].rules)
      assert.same({ { severity = "warning", node = "y", text = 'say "why"' } }, report.diagnostics)

      here:step("bad.lua", "error 'broken'")
      report = json.decode(here:expect(1, "graft run bad.lua in.pbtxt --json").stdout)
      assert.equal("failed", report.status)
      holds(report.error, "bad.lua:3")
    end)

    it("and explains times and fallbacks", function()
      here:write("fallback.lua", [[
        local graft = require "graft"
        return graft.first_of {
          graft.pass "picky" { run = function() graft.decline "not today" end },
          graft.pass "easy" { run = function() end },
        }]])
      local text = here:expect(0, "graft run fallback.lua rules.lua in.pbtxt --explain").stdout
      assert.matches("\n  picky: declined %[%d+%.%d%d ms%]\n    [^\n]*not today", text)
      holds(text, "\n  easy: no change")
      holds(text, "rule double_negation: fired 1 time, 1 verified\n")
    end)

    it("and dumps the graph after each", function()
      here:step("rename.lua", "graph:node('x').name = 'input'")
      here:expect(0, "graft run rules.lua rename.lua in.pbtxt --dump-dir dumps -o out.pbtxt")
      assert.matches("^00%-input%.pbtxt\n01%-%S+\n02%-rename%S*\n$", here:sh("ls dumps").stdout)
      here:expect(0, "grep -q Neg dumps/00* && ! grep Neg dumps/01* && cmp dumps/02* out.pbtxt")
    end)

    it("with ops that a file declares", function()
      here:write("ops.pbtxt", 'op { name: "Mine" input_arg { name: "x" type: DT_FLOAT } }')
      here:expect(2, "graft ops Mine")
      holds(here:expect(0, "graft ops Mine --ops ops.pbtxt").stdout, "float")
      refuses("graft ops --ops in.pbtxt", "in.pbtxt")
    end)

    it("in the sandbox unless they are trusted", function()
      here:step("touch.lua", "assert(io.open('touched', 'w')):close()")
      here:expect(1, "graft run touch.lua in.pbtxt")
      assert.is_nil(here:read "touched")
      here:expect(0, "graft run touch.lua in.pbtxt --trust && test -f touched")
    end)
  end)

  describe("writes nothing", function()
    local function stops(status, line, part)
      here:write("out.pb", "earlier")
      holds(here:expect(status, line .. " -o out.pb").stderr, part)
      assert.equal("earlier", here:read "out.pb")
    end

    it("when a step fails, declines or passes a limit", function()
      here:step("decline.lua", "graft.decline 'not for me'")
      here:step("spin.lua", "while true do end")
      here:step("hoard.lua", "local t = {} while true do t = { t } end")
      stops(1, "graft run rules.lua decline.lua in.pbtxt", "not for me")
      stops(1, "graft run spin.lua in.pbtxt --time-limit 0.05", "time limit")
      stops(1, "graft run hoard.lua in.pbtxt --memory-limit 8", "memory limit")
    end)

    it("after a warning, when asked, even one that saving gives", function()
      here:step("warn.lua", "graft.warn 'careful'")
      stops(1, "graft run warn.lua in.pbtxt --fail-on-warning", "graft: warning: ")
      local meta_graph = "meta_graphs { graph_def { node { name: 'a' op: 'NoOp' } } }"
      here:write("two.pbtxt", meta_graph:rep(2))
      stops(1, "graft convert two.pbtxt --fail-on-warning", "graft: warning: ")
      here:expect(0, "graft run warn.lua in.pbtxt -o out.pb && graft convert two.pbtxt -o out.pb")
    end)

    it("after Ctrl-C, and ends by that signal", function()
      here:step("interrupt.lua", "io.popen('kill -INT $PPID'):close() while true do end")
      stops(130, "env --default-signal=INT graft run interrupt.lua in.pbtxt --trust", "interrupted")
    end)

    it("and does no work, when OUT is sure to be refused", function()
      here:step("bad.lua", "error 'the step ran'")
      refuses("graft run bad.lua in.pbtxt -o out.json", "out.json")
      refuses("graft run bad.lua in.pbtxt -o absent/out.pb", "absent")
      refuses("graft run bad.lua in.pbtxt -o in.pbtxt/out.pb", "in.pbtxt/out.pb")
      refuses("mkdir notes && touch notes/a && graft run bad.lua in.pbtxt -o notes", "notes")
    end)
  end)

  it("fails when its report cannot be written", function()
    refuses("graft ops > /dev/full", "standard output")
  end)

  it("ends quietly when its reader has gone, with its output whole", function()
    local closed = "mkfifo pipe && exec 3<>pipe 4>pipe 3<&- && env --default-signal=PIPE "
    assert.equal("", here:expect(141, closed .. "graft run rules.lua in.pbtxt -o a.pb >&4").stderr)
    here:expect(0, "graft run rules.lua in.pbtxt -o b.pb && cmp a.pb b.pb")
  end)

  it("stops waiting for its input when told to end", function()
    local line = "mkfifo pipe && timeout --preserve-status -k 20 0.2 graft info - <>pipe"
    here:expect(143, line)
  end)

  it("keeps binary graphs off a terminal", function()
    here:expect(0, "graft convert in.pbtxt -o in.pb")
    local line = "script -qec 'graft convert %s -o -' /dev/null"
    holds(here:expect(2, line:format "in.pb").stdout, ".pbtxt")
    holds(here:expect(0, line:format "in.pbtxt").stdout, "Tanh")
  end)

  it("uses colour only on a terminal, and not under NO_COLOR", function()
    local on_terminal = "script -qec 'graft run rules.lua in.pbtxt; graft nonsense' /dev/null"
    local _, colored = here:sh(on_terminal).stdout:gsub("\27%[0m", "")
    assert.equal(2, colored)
    assert.matches("^[^\27]+error[^\27]+$", here:sh("NO_COLOR=1 " .. on_terminal).stdout)
  end)

  it("answers no with status 1", function()
    here:write("broken.pbtxt", "node { name: 'a' op: 'NoOp' input: '^absent' }")
    here:expect(0, "graft check in.pbtxt && graft diff in.pbtxt in.pbtxt")
    here:expect(0, [[graft match 'Neg { "x" }' in.pbtxt]])
    here:expect(1, "graft check broken.pbtxt")
    here:expect(1, "graft diff in.pbtxt broken.pbtxt")
    here:expect(1, [[graft match 'Relu { "x" }' in.pbtxt]])
  end)

  it("gives every report as JSON", function()
    for _, words in ipairs {
      "check in.pbtxt", "info in.pbtxt", "passes", "ops Neg",
      "diff in.pbtxt in.pbtxt", "census in.pbtxt --size 2 --top 1 --limit 100000",
      [[match 'Neg { "x" }' in.pbtxt]],
    } do
      assert.is_table((json.decode(here:expect(0, "graft " .. words .. " --json").stdout)), words)
    end
  end)

  describe("draws", function()
    it("as DOT, and through Graphviz", function()
      local dot = here:expect(0, "graft draw in.pbtxt").stdout
      here:expect(0, "graft draw in.pbtxt -o a.dot && graft draw in.pbtxt -o '$(touch b).svg'")
      here:expect(0, "graft draw in.pbtxt in.pbtxt --node a --radius 1 -o a.PNG && test ! -e b")
      assert.equal(dot, here:read "a.dot")
      holds(here:read "$(touch b).svg", "<svg")
      assert.matches("^\137PNG", here:read "a.PNG")
    end)

    it("nothing when Graphviz is missing or fails", function()
      local graft = shell.quote(shell.command)
      refuses("graft draw in.pbtxt -o a.bmp", ".svg")
      refuses("PATH=/absent " .. graft .. " draw in.pbtxt -o a.svg", "Graphviz")
      here:write("dot", "#!/bin/sh\necho half\nexit 3\n")
      here:expect(1, "chmod +x dot && PATH=. " .. graft .. " draw in.pbtxt -o a.svg")
      assert.is_nil(here:read "a.svg")
    end)
  end)
end)
