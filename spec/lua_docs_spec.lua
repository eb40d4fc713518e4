local graft = require "graft"
local shell = require "spec.support.shell"

local function blocks(page, language)
  local found = {}
  for kind, text in shell.read("docs/" .. page):gmatch "```(%w*)\n(.-)```" do
    found[#found + 1] = kind == language and text or nil
  end
  assert(#found > 0, page .. " has no such example")
  return found
end

describe("the Lua manual", function()
  local folder
  before_each(function()
    folder = shell.temporary_folder()
  end)
  after_each(function()
    shell.remove(folder)
  end)

  it("has rule files that run", function()
    for _, text in ipairs(blocks("lua.md", "lua")) do
      local path = shell.write(folder .. "/example.lua", text)
      local done = shell.graft("run", path, "docs/examples/pipeline.pb")
      assert.equal("", done.stderr)
      assert.matches("%d+ [%a ]*changed", done.stdout)
    end
  end)

  it("shows a true session at the prompt", function()
    local input, session = blocks("lua.md", "")[1]:match "^%$ graft repl (%S+)\n(.*)"
    local entries = {}
    local answers = session:gsub("graft> (.-\n)", function(entry)
      entries[#entries + 1] = entry
      return ""
    end)
    local path = shell.write(folder .. "/entries", table.concat(entries))
    local done = shell.sh(shell.line(shell.command, "repl", input) .. " <" .. shell.quote(path))
    assert.equal(answers, done.stdout)
  end)

  it("has a spec that passes", function()
    local path = shell.write(folder .. "/square_spec.lua", blocks("testing-rules.md", "lua")[1])
    local done = shell.run("busted", "--lua=" .. shell.lua, path)
    assert.matches("3 successes / 0 failures / 0 errors", done.stdout)
  end)

  it("mentions every name of the API", function()
    local manual, missing = shell.sh("cat docs/*.md").stdout, {}
    local classes = require("graft.internal").members()
    classes.graft = {}
    for name in pairs(graft) do
      table.insert(classes.graft, name)
    end
    for class, names in pairs(classes) do
      for _, name in ipairs(names) do
        if not manual:find("[.:`]" .. name .. "%f[^%w_]") then
          missing[#missing + 1] = class .. "." .. name
        end
      end
    end
    table.sort(missing)
    assert.equal("", table.concat(missing, " "))
  end)
end)
