local graft = require "graft"
local rule, op = graft.rule, graft.op

return {
  rule "negated_twice" { match = op.Neg { op.Neg { "x" } }, replace = "x" },
  rule "divided_by_one" { match = op.RealDiv { "x", graft.scalar(1) }, replace = "x" },
  rule "times_one" { match = op.Mul { "x", graft.scalar(1) }, replace = "x" },
  rule "times_itself" { match = op.Mul { "x", "x" }, replace = op.Square { "x" } },
}
