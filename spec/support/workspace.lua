-- A fresh folder in which a spec runs the command, with a small graph and a rule file in it.
local shell = require "spec.support.shell"

local GRAPH = [[
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "a" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "b" op: "Neg" input: "a" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "y" op: "Tanh" input: "b" attr { key: "T" value { type: DT_FLOAT } } }
]]

local RULES = [[
local graft = require "graft"
local op = graft.op
return graft.rule "double_negation" { match = op.Neg { op.Neg { "x" } }, replace = "x" }
]]

local Workspace = {}
Workspace.__index = Workspace

function Workspace.new()
  local self = setmetatable({ folder = shell.temporary_folder() }, Workspace)
  self:write("in.pbtxt", GRAPH)
  self:write("rules.lua", RULES)
  return self
end

function Workspace:remove()
  shell.remove(self.folder)
end

function Workspace:read(name)
  return shell.read(self.folder .. "/" .. name)
end

function Workspace:write(name, bytes)
  shell.write(self.folder .. "/" .. name, bytes)
end

-- Writes a rule file whose one step has this body.
function Workspace:step(name, body)
  self:write(name, 'local graft = require "graft"\nreturn function(graph)\n' .. body .. "\nend\n")
end

-- Runs a line of sh there, with `graft` on the PATH and the checkout in $ROOT.
function Workspace:sh(line)
  local setting = "cd %s && export PATH=%s:$PATH ROOT=%s TERM=xterm && unset NO_COLOR\n"
  local quote = shell.quote
  return shell.sh(setting:format(quote(self.folder), quote(shell.build), quote(shell.root)) .. line)
end

-- The same, and raises unless the line ends with this status.
function Workspace:expect(status, line)
  local done = self:sh(line)
  if done.status ~= status then
    error(("%s\nended with %d, not %d: %s"):format(line, done.status, status, done.stderr), 2)
  end
  return done
end

return Workspace
