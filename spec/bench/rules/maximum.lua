local graft = require "graft"
local op = graft.op

return graft.rule "as_maximum" { match = op.Relu { "x" }, replace = op.Maximum { "x", 0 } }
