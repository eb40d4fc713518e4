-- What the specs of info, census, diff and draw share.
local Workspace = require "spec.support.workspace"
local json = require "dkjson"
local text = require "spec.support.graph_text"

local Workbench = setmetatable({}, Workspace)
Workbench.__index = Workbench

function Workbench.new()
  return setmetatable(Workspace.new(), Workbench)
end

function Workbench:graph(name, parts)
  self:write(name, text.graph(parts))
end

function Workbench:json(status, line)
  return (assert(json.decode(self:expect(status, line .. " --json").stdout)))
end

-- What a command writes to a terminal.
function Workbench:on_terminal(line)
  return self:sh(("script -qec '%s' /dev/null"):format(line)).stdout
end

-- A chain of Neg nodes after "x", with the names that `name` makes of 1 to `count`.
function Workbench.chain(count, name)
  local parts, last = { text.placeholder("x", { 2 }) }, "x"
  for i = 1, count do
    parts[i + 1] = text.node(name(i), "Neg", { last })
    last = name(i)
  end
  return parts
end

-- A graph whose names and ops hold quotes, markup, newlines and escape codes.
Workbench.AWKWARD = [[
node { name: "a\"]; x [\n\033[31m" op: "Placeholder"
       attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "</font>&b;\\N\357\277\277\\" op: "Odd\"\\\n\033]0;" input: "a\"]; x [\n\033[31m"
       attr { key: "k\033" value { s: "v\033\377" } } }
]]

return Workbench
