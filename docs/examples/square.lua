local graft = require "graft"
local rule, op, scalar = graft.rule, graft.op, graft.scalar

return {
  rule "drop_factor_one" { match = op.Mul { "x", scalar(1) }, replace = "x" },
  rule "use_square" { match = op.Mul { "x", "x" }, replace = op.Square { "x" } },
}
