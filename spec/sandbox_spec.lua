local Workspace = require "spec.support.workspace"

-- Each would run for years if the time limit did not reach into it.
local ENDLESS = {
  ["a loop"] = "while true do end",
  ["a loop around pcall"] = "while true do pcall(function() while true do end end) end",
  ["a tail call through pcall"] = "local function f() pcall(f) return f() end f()",
  ["an xpcall handler"] = "local function f() while true do end end while true do xpcall(f, f) end",
  ["a handler of an ordinary error"] = "xpcall(error, function() while true do end end)",
  ["a coroutine"] = "coroutine.wrap(function() while true do end end)()",
  ["a loop around coroutine.resume"] = [[
    while true do coroutine.resume(coroutine.create(function() while true do end end)) end]],
  ["__close"] = [[
    local _ <close> = setmetatable({}, { __close = function() while true do end end })
    while true do end]],
  ["__close in a coroutine"] = [[
    coroutine.wrap(function()
      local _ <close> = setmetatable({}, { __close = function() while true do end end })
      while true do end
    end)()]],
  ["__close under coroutine.close"] = [[
    local thread = coroutine.create(function()
      local _ <close> = setmetatable({}, { __close = function() while true do end end })
      coroutine.yield()
    end)
    coroutine.resume(thread)
    coroutine.close(thread)]],
  ["an error's __tostring"] = [[
    error(setmetatable({}, { __tostring = function() while true do end end }))]],
  ["string.find"] = [[string.find(("a"):rep(100), ("a*"):rep(30) .. "b")]],
  ["a string's own match"] = [[local _ = ("a"):rep(100):match(("a-"):rep(30) .. "b")]],
  ["string.gsub"] = [[("a"):rep(100):gsub(("a?"):rep(60) .. ("a"):rep(100) .. "b", "")]],
  ["string.gmatch"] = [[for _ in ("a"):rep(100):gmatch(("a*"):rep(30) .. "b") do end]],
  ["%b on a long string"] = [[("("):rep(1 << 24):find "%b()"]],
  ["table.move"] = "table.move({}, 1, 1 << 60, 2)",
  ["table.insert"] = [[
    table.insert(setmetatable({}, { __len = function() return 1 << 60 end }), 1, 0)]],
  ["table.remove"] = [[
    table.remove(setmetatable({}, { __len = function() return 1 << 60 end }), 1)]],
  ["table.concat"] = [[
    table.concat(setmetatable({}, { __index = table.concat }), "", 1, 1 << 60)]],
  ["table.sort"] = "table.sort(setmetatable({}, { __len = function() return 1 << 30 end }))",
  ["load's reader"] = [[load(function() return " " end)]],
  ["a loop inside load"] = [[while true do load(function() while true do end end) end]],
  ["a loop of C functions"] = "for _ in math.random, 1, 1 do end",
  ["comparisons of long strings"] = [[
    local a, b = ("x"):rep(1 << 25), ("x"):rep(1 << 25)
    while a == b do end]],
  ["full collections"] = "while true do collectgarbage() end",
  ["an inner step"] = "while true do pcall(graph.run, graph, function() while true do end end) end",
  ["a fixpoint"] = [[
    graph:run(graft.fixpoint { max_rounds = 1 << 60, function()
      graph:node("x").device = graph:node("x").device == "" and "/cpu:0" or ""
    end })]],
  ["steps that double at each level"] = [[
    local step = graft.sequence {}
    for _ = 1, 45 do step = graft.sequence { step, step } end
    graph:run(step)]],
}

local GREEDY = {
  ["string.rep"] = [[local _ = ("x"):rep(1 << 40)]],
  ["string.rep's separator"] = [[local _ = (""):rep(1 << 50, "x")]],
  ["string.pack"] = [[string.pack("c2000000000", "")]],
  ["doubling"] = [[local text = "x" while true do text = text .. text end]],
  ["a growing table"] = "local all = {} while true do all[#all + 1] = {} end",
  ["a loop around pcall"] = [[while true do pcall(string.rep, "x", 1 << 30) end]],
  ["coroutines"] = [[
    local all = {}
    while true do all[#all + 1] = coroutine.create(print) end]],
  ["warnings"] = [[while true do graft.warn(("x"):rep(1 << 20)) graft.warn "" end]],
  ["edits"] = [[for i = 1, 1e9 do graph:node("x").attr._note = ("x"):rep(1e5) .. i end]],
  ["a tensor"] = [[graft.tensor(1, "float", { 1 << 26 }):cast "double":values()]],
}

local DEEP = {
  ["recursion"] = "local function f() return 1 + f() end f()",
  ["recursion through C"] = [[local function f() string.gsub("x", ".", f) end f()]],
  ["recursion through steps"] = "local function f() graph:run(f) end f()",
  ["recursion through coroutines"] = "local function f() coroutine.wrap(f)() end f()",
  ["recursion through coroutine.close"] = [[
    local function f()
      local thread = coroutine.create(function()
        local _ <close> = setmetatable({}, { __close = f })
        coroutine.yield()
      end)
      coroutine.resume(thread)
      assert(coroutine.close(thread))
    end
    f()]],
  ["nested source text"] = [[assert(load("return " .. ("("):rep(1e5)))]],
  ["a nested pattern"] = [[("a"):rep(1e5):find(("a?"):rep(1e5))]],
  ["a list of steps that holds itself"] = "local list = {} list[1] = list graph:run(list)",
  ["a fact that holds itself"] = [[local list = {} list[1] = list graft.fact("f", list)]],
  ["an attribute that holds itself"] = [[
    local f = { name = "f", attr = {} } f.attr.f = f graph:node("x").attr._f = f]],
}

describe("the sandbox", function()
  local here
  before_each(function()
    here = Workspace.new()
  end)
  after_each(function()
    here:remove()
  end)

  local function run(status, body, options)
    here:step("step.lua", body)
    local line = "timeout 60 graft run step.lua in.pbtxt -o out.pb " .. (options or "")
    local done = here:expect(status, line)
    assert.equal(status == 0, here:read "out.pb" ~= nil)
    here:sh "rm -f out.pb"
    return done.stderr
  end

  for name, body in pairs(ENDLESS) do
    it("holds the time limit against " .. name, function()
      assert.matches("the time limit was reached", run(1, body, "--time-limit 0.05"))
    end)
  end

  for name, body in pairs(GREEDY) do
    it("holds the memory limit against " .. name, function()
      assert.matches("error: .*limit", run(1, body, "--memory-limit 8"):sub(-300))
    end)
  end

  for name, body in pairs(DEEP) do
    it("keeps its stack against " .. name, function()
      assert.matches("^graft: error: .*step%.lua:%d+: ", run(1, body))
    end)
  end

  it("holds the limits while a file loads", function()
    here:write("step.lua", "while true do end")
    local done = here:expect(1, "timeout 60 graft run step.lua in.pbtxt --time-limit 0.05")
    assert.matches("step.lua:1: the time limit was reached", done.stderr)
  end)

  it("lets garbage exceed the memory limit", function()
    run(0, [[for i = 1, 200 do local _ = ("x"):rep(1 << 20) .. i end]], "--memory-limit 8")
  end)

  it("keeps a table whole while it grows to many megabytes and shrinks again", function()
    run(0, [[
      local items = {}
      for i = 1, 1 << 20 do items[i] = i end
      for i = 1, 1 << 20 do assert(items[i] == i) end
      for _, size in ipairs { 1 << 18, 1 << 10 } do
        for i = #items, size + 1, -1 do items[i] = nil end
        for i = 1, 100 do items[size .. " " .. i] = true end -- New keys make Lua resize it.
        for i = 1, size do assert(items[i] == i) end
      end
      assert(collectgarbage() and collectgarbage "count" < 4096)]])
  end)

  it("repeats an empty string at once", function()
    run(0, [[assert((""):rep(1 << 50) == "")]])
  end)

  it("has no way to files, processes or the debug library", function()
    run(0, [[
      assert(not (io or os or debug or package or dofile or loadfile or string.dump or ("").dump))
      assert(not (graft.load or graft.load_step or graph.save))
      assert(load "return not (io or os or debug or package)"())
      for _, name in ipairs { "io", "os", "debug", "package", "_G", "graft.internal" } do
        assert(not pcall(require, name))
      end]])
  end)

  it("says what it leaves out, and --trust brings that in", function()
    local hint = "step.lua:3: .*the sandbox has no os, and %-%-trust lifts it"
    assert.matches(hint, run(1, "assert(os.time() > 0)"))
    assert.matches("the sandbox has no load,", run(1, "graft.load 'in.pbtxt'"))
    run(0, "assert(os.time() > 0 and graft.load 'in.pbtxt')", "--trust")
  end)

  it("refuses compiled chunks", function()
    local compiled = string.dump(function() end)
    assert.matches("binary chunk", run(1, ("assert(load(%q, 'c', 'b'))"):format(compiled)))
    here:write("compiled.lua", compiled)
    assert.matches("compiled Lua", here:expect(1, "graft run compiled.lua in.pbtxt").stderr)
  end)

  -- Shuffled, because keys that are chained in the order of their addresses may be collected fast.
  local CHAIN = [[
    local keys = {}
    for i = 1, 3e5 do
      local place = math.random(i)
      keys[i] = keys[place]
      keys[place] = {}
    end
    for i = 2, #keys do
      local key = keys[i - 1]
      weak[key] = keys[i]
    end
    local first = keys[1]
    meta.__mode, keys = "k", nil
    collectgarbage()]]

  it("collects a chain of weak keys at once", function()
    run(0, "local meta = { __mode = 'k' } local weak = setmetatable({}, meta)" .. CHAIN)
  end)

  it("ends the command when a collection overruns the time limit", function()
    local body = "local meta = {} local weak = setmetatable({}, meta)" .. CHAIN
    assert.matches("the time limit was reached", run(1, body, "--time-limit 1"))
  end)

  it("runs no finalizer", function()
    local endless = "function() while true do end end"
    assert.matches("__gc is not available", run(1, "setmetatable({}, { __gc = print })"))
    run(0, "local m = {} setmetatable({}, m) m.__gc = " .. endless .. " collectgarbage()")
    assert.matches("invalid option", run(1, "collectgarbage 'stop'"))
  end)

  it("keeps one file from changing what another sees", function()
    here:step("vandal.lua", [[
      string.upper, table.insert, graft.warn, leak = nil, nil, nil, true
      assert(type(getmetatable "") == "string" and type(getmetatable(graph)) == "string")]])
    here:step("step.lua", [[
      assert(("a"):upper() and table.insert and graft.warn and not rawget(_ENV, "leak"))]])
    here:expect(0, "graft run vandal.lua step.lua in.pbtxt")
  end)

  it("gives pairs, sort and random the same results in every run", function()
    local printed = run(0, [[
      local keyed = { b = 1, a = 1, [2.5] = 1, [true] = 1, [-1] = 1, gone = 1, "first" }
      keyed[graph:node "y"], keyed[graph:node "x"] = 1, 1
      for key in pairs(keyed) do
        keyed.gone = nil
        print(key)
      end]])
    assert.equal("-1\n1\n2.5\na\nb\ntrue\nx = Placeholder()\ny = Tanh(b)\n", printed)
    local chance = [[
      local items = {}
      for i = 1, 300 do items[i] = i end
      table.sort(items, function(a, b) return a % 2 < b % 2 end)
      assert(items[1] == 2 and items[150] == 300 and items[151] == 1)
      print(math.random(1 << 60))]]
    assert.equal(run(0, chance), run(0, chance))
  end)

  describe("require", function()
    before_each(function()
      here:sh "mkdir -p rules/parts rules/kit rules-other"
      here:write("secret.lua", "return 'secret'")
      here:write("rules-other/secret.lua", "return 'secret'")
      here:write("rules/near.lua", "return 'near'")
      here:write("rules/parts/deep.lua", "return require 'near' .. ' and deep'")
      here:write("rules/kit/init.lua", "return 'kit'")
    end)

    local function require_in_rules(status, name)
      here:step("rules/step.lua", ("print((require %q))"):format(name))
      return here:expect(status, "timeout 60 graft run rules/step.lua in.pbtxt").stderr
    end

    it("finds files in and below the rule file's folder", function()
      assert.equal("near\n", require_in_rules(0, "near"))
      assert.equal("near and deep\n", require_in_rules(0, "parts.deep"))
      assert.equal("kit\n", require_in_rules(0, "kit"))
    end)

    it("does not leave that folder by any spelling", function()
      local names = { "secret", "../secret", "..secret", "parts/../../secret", "near\0", "" }
      for _, name in ipairs { here.folder .. "/secret", table.unpack(names) } do
        assert.matches("not found", require_in_rules(1, name))
      end
    end)

    it("does not leave it by a link", function()
      here:sh "ln -s ../secret.lua rules/file.lua && ln -s ../rules-other rules/folder"
      assert.matches("leads out of", require_in_rules(1, "file"))
      assert.matches("leads out of", require_in_rules(1, "folder.secret"))
    end)

    it("does not wait on a pipe", function()
      here:sh "mkfifo rules/pipe.lua"
      assert.matches("not found", require_in_rules(1, "pipe"))
    end)

    it("names a cycle, and a name with an extension", function()
      here:write("rules/loop.lua", "return require 'loop'")
      assert.matches("loop.lua:1: module 'loop' is required again", require_in_rules(1, "loop"))
      assert.matches("has no .lua", require_in_rules(1, "near.lua"))
    end)
  end)
end)
