local json = require "dkjson"
local shell = require "spec.support.shell"

local function sorted(words)
  table.sort(words)
  return table.concat(words, " ")
end

describe("the rule catalogue", function()
  it("lists every step with its parameters, and the required ones in bold", function()
    local wanted, listed = {}, {}
    for _, step in ipairs(json.decode(shell.graft("passes", "--json").stdout).passes) do
      local params = {}
      for i, param in ipairs(step.params) do
        params[i] = (param.required and "**`%s`**" or "`%s`"):format(param.name)
      end
      wanted[step.name] = sorted(params)
    end
    for line in shell.read("docs/rule-catalogue.md"):gmatch "[^\n]+" do
      local name, cell = line:match "^| `([%l_]+)` | [^|]+ |([^|]*)|$"
      if name then
        local params = {}
        for param in cell:gmatch "[^%s,]+" do
          params[#params + 1] = param
        end
        listed[name] = sorted(params)
      end
    end
    assert.same(wanted, listed)
  end)
end)
