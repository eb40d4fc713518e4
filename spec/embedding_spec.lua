local shell = require "spec.support.shell"
local Workspace = require "spec.support.workspace"

describe("a host", function()
  local here
  before_each(function()
    here = Workspace.new()
    here:expect(0, [[cp "$ROOT"/docs/examples/pipeline.pb "$ROOT"/docs/examples/host.lua .
      graft run auto_shard pipeline.pb -D num_workers=3 -D index=1 -o sharded.pb
      ! cmp -s sharded.pb pipeline.pb]])
  end)
  after_each(function() here:remove() end)

  local function built(name)
    return shell.quote(shell.build .. "/" .. name)
  end

  for _, program in ipairs { "host", "static_host" } do
    it("in C rewrites as the command does: " .. program, function()
      local host = built("examples/" .. program)
      here:expect(0, host .. " rules.lua in.pbtxt out.pb")
      here:expect(0, "graft run rules.lua in.pbtxt -o wanted.pb && cmp out.pb wanted.pb")
      assert.matches("absent%.pb", here:expect(1, host .. " rules.lua absent.pb out.pb").stderr)
    end)
  end

  it("in C adds a pass", function()
    here:expect(0, built "examples/custom_pass" .. " pipeline.pb out.pbtxt")
    assert.equal("2\n", here:sh("grep -c /device:GPU:1 out.pbtxt").stdout)
  end)

  it("in Lua loads the module", function()
    here:expect(0, ("LUA_CPATH=%s %s host.lua pipeline.pb out.pb && cmp out.pb sharded.pb"):format(
      built "lua/?.so", shell.quote(shell.lua)))
  end)

  it("opens the module in a Lua state of its own", function()
    local host = "LUA_CPATH= " .. built "examples/lua_state"
    here:expect(0, host .. " host.lua pipeline.pb out.pb && cmp out.pb sharded.pb")
    assert.matches("absent%.pb", here:expect(1, host .. " host.lua absent.pb out.pb").stderr)
  end)

  it("sees exactly the functions that graft.h declares", function()
    local function exported(words)
      local line = "nm --defined-only --format=posix %s | grep -v ':$' | cut -d ' ' -f 1"
      return here:expect(0, line:format(words) .. " | grep -v ^__odr_asan | LC_ALL=C sort").stdout
    end
    local declared = {}
    for name in shell.read("src/graft.h"):gmatch "\nGRAFT_API [^(]-([%w_]+)%(" do
      declared[#declared + 1] = name .. "\n"
    end
    table.sort(declared)
    assert.equal(table.concat(declared), exported("-D " .. built "libgraft.so"))
    assert.equal(table.concat(declared), exported("-g " .. built "libgraft.a"))
    local module = exported("-D " .. built "lua/graft.so")
    assert.equal("luaopen_graft\nluaopen_graft_testing\n", module)
    local plugin = exported("-D " .. built "libgraft_grappler.so")
    assert.equal("TF_InitGraph\ngraft_grappler_loads\n", plugin)
    assert.not_matches("liblua", here:expect(0, "readelf -d " .. built "lua/graft.so").stdout)
    assert.matches("libgraft%.so%.%d", here:expect(0, "readelf -d " .. built "libgraft.so").stdout)
  end)

  it("in C++ compiles against graft.h", function()
    here:write("host.cc", [[
      #include <graft.h>
      int main() { graft_engine *engine; return graft_engine_new(&engine, 0); }]])
    local strictly = "c++ -std=c++11 -Wall -Wextra -Wpedantic -Werror"
    here:expect(0, strictly .. " -c host.cc -I " .. built "include")
    assert.matches(" U graft_engine_new\n", here:sh("nm host.o").stdout)
  end)

  it("finds in the manual the examples that the tests run", function()
    local count = 0
    local link_then_code = "%]%((examples/[%w_.]+)%):\n\n```%a+\n(.-)```"
    local pages = shell.read "docs/embedding.md" .. shell.read "docs/python.md"
    for path, code in pages:gmatch(link_then_code) do
      assert.matches(code, shell.read("docs/" .. path), 1, true)
      count = count + 1
    end
    assert.equal(6, count)
  end)
end)
