local shell = require "spec.support.shell"

local LAYERS = {
  "base", "io", "format", "ops", "graph", "shapes", "eval", "rewrite", "model", "data",
  "collectives", "tpu", "script", "reports", "api",
}
local OUTSIDERS = { cli = true, hosts = true }

local rank = {}
for position, layer in ipairs(LAYERS) do
  rank[layer] = position
end

local function may_include(folder, header)
  local target = header:match "^(%w+)/"
  if header:find "%.%./" then
    return false
  elseif header == "graft.h" then
    return folder == "api" or OUTSIDERS[folder] == true
  elseif OUTSIDERS[folder] then
    return target == folder
  elseif target == "proto" then
    return rank[folder] >= rank.format
  elseif not target then
    return header:find "%.inc$" ~= nil
  end
  return rank[target] ~= nil and rank[target] <= rank[folder]
end

-- The project's own headers, also those between angle brackets.
local function includes_of(source)
  local headers = {}
  for mark, header in source:gmatch '#%s*include%s*(["<])([^">]+)' do
    local target = header:match "^(%w+)/"
    if mark == '"' or header == "graft.h" or rank[target] or OUTSIDERS[target] then
      headers[#headers + 1] = header
    end
  end
  return headers
end

describe("the include order", function()
  it("forbids what it should", function()
    assert.is_true(may_include("graph", "base/map.h"))
    assert.is_false(may_include("graph", "script/script.h"))
    assert.is_false(may_include("graph", "graft.h"))
    assert.is_false(may_include("cli", "base/str.h"))
    assert.is_false(may_include("api", "cli/heap.h"))
    assert.is_false(may_include("base", "base/../graph/graph.h"))
  end)

  it("sees each way to write an include", function()
    local source = '#include "base/a.h"\n#  include <script/b.h>\n#include <sys/stat.h>\n'
    assert.same({ "base/a.h", "script/b.h" }, includes_of(source))
  end)

  it("holds for every source file", function()
    local faults, includes = {}, 0
    for path in shell.sh("find src -mindepth 2 -name '*.[ch]'").stdout:gmatch "[^\n]+" do
      local folder = path:match "^src/([^/]+)/"
      assert(rank[folder] or OUTSIDERS[folder], path .. " is in no layer")
      for _, header in ipairs(includes_of(shell.read(path))) do
        includes = includes + 1
        if not may_include(folder, header) then
          faults[#faults + 1] = path .. " includes " .. header
        end
      end
    end
    assert.is_true(includes > 0)
    assert.same({}, faults)
  end)
end)
