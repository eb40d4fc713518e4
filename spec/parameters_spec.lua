local Workspace = require "spec.support.workspace"

local SHOW = [[
local graft = require "graft"
return graft.pass "show" {
  params = {
    names = { default = { "default" } },
    flag = { default = false },
    count = { default = 4, minimum = 1 },
    index = { default = 0, minimum = 0, below = "count" },
    rate = { default = 0.5, minimum = 0, maximum = 1 },
  },
  run = function(_, params)
    print(table.concat(params.names, "|"), params.flag, params.count)
  end,
}
]]

describe("a parameter", function()
  local work
  setup(function()
    work = Workspace.new()
    work:write("show.lua", SHOW)
  end)
  teardown(function()
    work:remove()
  end)

  local function run(status, settings)
    return work:expect(status, "graft run show.lua in.pbtxt " .. settings).stderr
  end

  for settings, printed in pairs {
    ["-D 'names=a, b'"] = "a|b\t",
    ["-D 'names=[a, b]'"] = "a|b\t",
    [ [[-D "names=['a', \"b\",]"]] ] = "a|b\t",
    ["-D 'names=(a,b)' -D names=c -D 'names=[d]'"] = "a|b|c|d\t",
    ["-D 'names=[]'"] = "\tfalse",
    ["-D flag=yEs"] = "default\ttrue",
    ["-D flag=NO -D count=1e6"] = "default\tfalse\t1000000\n",
    ["-D count=2 -D 'count= 3.0 '"] = "default\tfalse\t3\n",
  } do
    it("can be typed as " .. settings, function()
      assert.equal(printed, run(0, settings):sub(1, #printed))
    end)
  end

  for settings, message in pairs {
    ["-D count=1.5"] = "'1.5' is not a whole number",
    ["-D count=1e30"] = "'1e30' is not a whole number",
    ["-D count=0"] = "show: count must be at least 1, not 0",
    ["-D index=4"] = "show: index must be from 0 to 3, not 4",
    ["-D rate=1.25"] = "show: rate must be from 0 to 1, not 1.25",
  } do
    it("is a usage error as " .. settings, function()
      assert.matches(message, run(2, settings), 1, true)
    end)
  end

  it("has its range checked alike in C and in Lua, before the input is read", function()
    for _, step in ipairs { "auto_shard", "shard_by_data" } do
      local line = "graft run %s absent.pb -D num_workers=2 -D index=5"
      assert.matches("index must be from 0 to 1, not 5", work:expect(2, line:format(step)).stderr)
    end
  end)

  it("is listed with its range", function()
    local listing = work:expect(0, "graft passes show.lua").stdout
    assert.matches("index (integer, at least 0, below 'count', by default 0)", listing, 1, true)
  end)
end)
