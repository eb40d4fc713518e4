-- Follows the README and each page of the manual from top to bottom, in a folder that holds the
-- files of docs/examples:
--
-- - A `lua` block must compile. One that returns a step must load, and a spec must pass. After the
--   words "Save this as `NAME`:" it becomes that file.
-- - In a `console` block, a command must print what the page shows. "..." stands for any text, and
--   times may differ. In a `sh` block, it must succeed.
-- - A graft command whose input is not there is only checked for its options and steps.
local Workspace = require "spec.support.workspace"
local shell = require "spec.support.shell"

-- Every command of these pages must run.
local COMPLETE = { ["docs/tutorial.md"] = true, ["docs/workbench.md"] = true }

local function blocks(page)
  local found, from = {}, 1
  for start, kind, text, finish in page:gmatch "()\n```(%w*)\n(.-\n)```()" do
    local name = page:sub(from, start):match "[Ss]ave%s+this%s+as%s+`([%w_.]+)`:%s*$"
    local line = select(2, page:sub(1, start):gsub("\n", "")) + 1
    found[#found + 1] = { kind = kind, text = text, name = name, line = line }
    from = finish
  end
  return found
end

local function commands(block)
  local found, text = {}, block.text:gsub("\\\n", " ")
  for line in text:gmatch "(.-)\n" do
    local command = block.kind == "sh" and line or line:match "^%$ (.*)"
    if command then
      found[#found + 1] = { line = command, output = block.kind == "console" and "" or nil }
    elseif #found > 0 then
      found[#found].output = found[#found].output .. line .. "\n"
    end
  end
  return found
end

local function without_times(text)
  return (text:gsub("[%d.]+ m?s%]", "TIME]"):gsub("%s+$", ""))
end

local function shows(shown, printed)
  local pattern = without_times(shown):gsub("%p", "%%%0"):gsub("%%%.%%%.%%%.", ".-")
  return without_times(printed):find("^" .. pattern .. "$") ~= nil
end

-- The words of a command, without what is quoted, commented or piped.
local function words_of(line)
  local words = {}
  for word in line:gsub("%b''", "''"):gsub('%b""', "''"):gsub("%s[#|>].*", ""):gmatch "%S+" do
    words[#words + 1] = word
  end
  return words
end

local function is_graft(word)
  return word == "graft" or (word or ""):find "build/graft$" ~= nil
end

describe("the manual", function()
  local space
  before_each(function()
    space = Workspace.new()
    space:expect(0, 'cp -r "$ROOT"/docs "$ROOT"/docs/examples/* . && ln -s '
      .. shell.line(shell.build, "build"))
  end)
  after_each(function() space:remove() end)

  local function sh(line)
    line = line:gsub("%-%-lua=lua5%.4", function() return "--lua=" .. shell.quote(shell.lua) end)
    return space:sh(("export LUA_CPATH='build/lua/?.so;;'\n{ %s\n} 2>&1"):format(line))
  end

  local function exists(path)
    return space:sh("test -e " .. shell.quote(path)).status == 0
  end

  local function check_lua(block, place)
    local text = block.text:gsub("^#!.-\n", "")
    local chunk, fault = load(text, "=" .. place)
    assert(chunk or load("return {" .. text .. "}"), fault)
    local name = block.name or "example.lua"
    space:write(name, text)
    local done
    if text:find "\ndescribe%(" then
      done = sh("busted --lua=lua5.4 " .. name)
    elseif ("\n" .. text):find "\nreturn " and text:find 'require "graft"' then
      done = sh("graft passes " .. name)
    end
    assert(not done or done.status == 0, done and place .. ": " .. done.stdout)
  end

  -- Returns whether the command has all its inputs.
  local function check_words(words, place)
    local help = sh(shell.line("graft", words[2], "--help"))
    assert(help.status == 0, place .. ": " .. help.stdout)
    local operands, is_ready, index = {}, true, 3
    while words[index] do
      local option = words[index]:match "^%-[%w-]+"
      if option then
        local row = "\n  %-?%a?,? ?" .. option:gsub("%-", "%%-") .. "([ ,].-)\n"
        local after = help.stdout:match(row)
        assert(after or option == "--help", ("%s: %s has no %s"):format(place, words[2], option))
        local takes_value = words[index] == option and (after or ""):find "^,? ?[%l-]* %u%u*[ =]"
        index = index + (takes_value and 1 or 0)
      else
        operands[#operands + 1] = words[index]
      end
      local file = words[index]:match "^[%w_./=-]+%.%a+$"
      local is_output = option == "-o" or option == "--output"
      if file and not is_output and not exists(file:match "[^=]*$") then
        is_ready = false
      end
      index = index + 1
    end
    for i, operand in ipairs(operands) do
      if words[2] == "run" and i < #operands and operand:find "^[%l_]+$" then
        assert(sh("graft passes " .. operand).status == 0, place .. ": no step " .. operand)
      elseif words[2] ~= "ops" and words[2] ~= "passes" and operand ~= "''" then
        is_ready = is_ready and exists(operand)
      end
    end
    return is_ready
  end

  local function check_command(command, place, must_run)
    local words = words_of(command.line)
    local can_run = must_run
    if is_graft(words[1]) and words[2] and words[2]:find "^%l+$" then
      can_run = check_words(words, place) and words[2] ~= "repl"
    end
    assert(can_run or not must_run, place .. ": an input is missing for " .. command.line)
    if not can_run then
      return
    end
    local done = sh(command.line)
    local may_answer_no = words[2] == "diff" or words[2] == "check" or command.output
    local report = ("%s: %s\nstatus %d:\n%s"):format(place, command.line, done.status, done.stdout)
    assert(done.status == 0 or (may_answer_no and done.status <= 2), report)
    assert(not command.output or shows(command.output, done.stdout), report)
  end

  for path in shell.sh("ls README.md docs/*.md").stdout:gmatch "[^\n]+" do
    it("has working examples in " .. path, function()
      for _, block in ipairs(blocks(shell.read(path))) do
        local place = path .. ":" .. block.line
        if block.kind == "lua" then
          check_lua(block, place)
        elseif block.kind == "sh" or block.kind == "console" then
          for _, command in ipairs(commands(block)) do
            check_command(command, place, COMPLETE[path])
          end
        end
      end
    end)

    it("links to files that exist in " .. path, function()
      local prose = shell.read(path):gsub("\n```.-\n```", ""):gsub("`[^`\n]*`", "")
      for target in prose:gmatch "%]%(([^):#]+)[#)]" do
        local file = path:match "^(.-)[^/]*$" .. target
        assert(shell.run("test", "-e", file).status == 0, path .. " links to no file: " .. target)
      end
    end)
  end

  it("ships the model that make_mlp.lua writes", function()
    assert.equal("no differences\n", sh(shell.line(shell.lua, "make_mlp.lua", "made.pb")
      .. " && graft diff mlp.pb made.pb").stdout)
  end)

  it("tells shown output from other output", function()
    assert.is_true(shows("a [0.1 ms]\n...\nz\n", "a [22.5 ms]\nb\nc\nz\n"))
    assert.is_false(shows("a\n...\nz\n", "a\nb\ny\n"))
    assert.is_false(shows("a.\n", "ab\n"))
  end)
end)
