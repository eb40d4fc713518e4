local json = require "dkjson"
local Workspace = require "spec.support.workspace"

local PRINTS_PARAMS = [[
-- Prints its parameters. That is all.
local graft = require "graft"
return graft.pass "show" {
  params = {
    count = { type = "integer", doc = "How many." },
    rate = { default = 0.5 },
    strict = { default = false },
    mode = { default = "fast", choices = { "fast", "exact" } },
    names = { type = "list", optional = true },
    data = { type = "file", optional = true },
  },
  run = function(_, p)
    print(p.count, p.rate, p.strict, p.mode, table.concat(p.names or {}, "|"), p.data)
  end,
}
]]

local function utf16(text, format)
  local units = { format:pack(0xFEFF) }
  for _, code in utf8.codes(text) do
    units[#units + 1] = format:pack(code)
  end
  return table.concat(units)
end

describe("a rule file", function()
  local here
  before_each(function()
    here = Workspace.new()
    here:write("show.lua", PRINTS_PARAMS)
  end)
  after_each(function()
    here:remove()
  end)

  local text = '-- é\nlocal long = [[a\nb]]\nerror("é" .. #long)\n'
  for name, bytes in pairs {
    ["a byte-order mark"] = "\xEF\xBB\xBF" .. text,
    ["CRLF"] = text:gsub("\n", "\r\n"),
    ["UTF-16LE"] = utf16(text:gsub("\n", "\r\n"), "<I2"),
    ["UTF-16BE"] = utf16(text, ">I2"),
    ["a shebang"] = text:gsub("^%-%- é", "#!/usr/bin/env lua"),
    ["a mark and a shebang"] = "\xEF\xBB\xBF" .. text:gsub("^%-%- é", "#!/usr/bin/env lua"),
  } do
    it("keeps its text and lines when saved with " .. name, function()
      here:write("saved.lua", bytes)
      here:write("user.lua", "require 'saved'")
      for _, file in ipairs { "saved.lua", "user.lua" } do
        local done = here:expect(1, "graft run " .. file .. " in.pbtxt")
        assert.matches("^graft: error: .*saved.lua:4: é3\n$", done.stderr)
      end
    end)
  end

  for source, message in pairs {
    [""] = "bad.lua: a rule file must return a step",
    ["return 3"] = "bad.lua: expected a step",
    ["return { print, nil, print }"] = "bad.lua: item 2 of a list of steps is nil",
    ["\nreturn {"] = "bad.lua:2: unexpected symbol",
    ["return graft.sequence {}"] = 'is `local graft = require "graft"` missing?',
    ["return rule 'r' {}"] = "did you mean graft.rule?",
    ["return Neg { 'x' }"] = "did you mean graft.op.Neg?",
    ["return require('graft').rule 'r'"] = "bad.lua: the step 'r' lacks the { ... }",
    ["return require('graft').pass 'p'"] = "bad.lua: the step 'p' lacks the { ... }",
    ["return function()\nassert(false, 'why') end"] = "bad.lua:2: why",
    ["return function(g) g:node('a'):set_input(1, g:node 'y') end"] = "bad: node 'a' (Neg): it is",
    ["return function() error('\\27[2J', 0) end"] = "\\x1b[2J",
  } do
    it("is refused with: " .. message, function()
      here:write("bad.lua", source)
      local done = here:expect(1, "graft run bad.lua in.pbtxt -o out.pb")
      assert.matches(message, done.stderr, 1, true)
      assert.is_nil(here:read "out.pb")
    end)
  end

  it("can come from a pipe", function()
    here:expect(0, "cat rules.lua | graft run /dev/stdin in.pbtxt -o out.pbtxt")
    assert.not_matches("Neg", here:read "out.pbtxt")
  end)

  it("gets settings in their declared types", function()
    here:write("data.txt", "contents")
    local done = here:expect(0, "graft run show.lua in.pbtxt -D count=-3 -D show.rate=1e2 "
      .. "-D strict=True -D names='a, b' -D data=data.txt")
    assert.equal("-3\t100.0\ttrue\tfast\ta|b\tcontents\n", done.stderr)
  end)

  for settings, message in pairs {
    [""] = "needs the integer parameter 'count': How many.",
    ["-D count=3x"] = "'3x' is not a whole number",
    ["-D count=99999999999999999999"] = "is not a whole number",
    ["-D cuont=3"] = "did you mean 'count'?",
    ["-D shwo.count=3"] = "did you mean 'show'?",
    ["-D count=3 -D mode=exakt"] = "did you mean 'exact'?",
    ["-D count=3 -D data=absent"] = "absent: cannot open",
  } do
    it("refuses settings with: " .. message, function()
      local done = here:expect(2, "graft run show.lua in.pbtxt " .. settings)
      assert.matches(message, done.stderr, 1, true)
    end)
  end

  describe("in graft passes", function()
    it("is described by its opening comment and its parameters", function()
      local shown = here:expect(0, "graft passes show.lua").stdout
      assert.matches("show (file)\n  Prints its parameters. That is all.\n", shown, 1, true)
      assert.matches("  count (integer, required)\n      How many.\n", shown, 1, true)
      local mode = json.decode(here:expect(0, "graft passes show.lua --json").stdout).params[3]
      local choices = { "fast", "exact" }
      assert.same({ "mode", "fast", choices }, { mode.name, mode.default, mode.choices })
    end)

    it("is listed with a description if it is a standard one, as every pass is", function()
      local listed, by_name = "\n" .. here:expect(0, "graft passes").stdout, {}
      for _, step in ipairs(json.decode(here:expect(0, "graft passes --json").stdout).passes) do
        by_name[step.name] = step
        assert.matches("\n" .. step.name .. "%s+%u", listed)
        for _, param in ipairs(step.params) do
          assert(param.doc ~= "", step.name .. " does not describe " .. param.name)
        end
      end
      assert.equal("standard", by_name.auto_shard.origin)
      assert.equal("built-in", by_name.shard_by_file.origin)
    end)

    it("is suggested for a misspelt name", function()
      assert.matches("did you mean 'auto_shard'", here:expect(2, "graft passes autoshard").stderr)
    end)
  end)
end)
