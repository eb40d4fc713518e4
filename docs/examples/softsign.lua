local graft = require "graft"
local op, scalar = graft.op, graft.scalar

return graft.rule "expand_softsign" {
  match = op.Softsign { "x" },
  replace = op.RealDiv { "x", op.AddV2 { op.Abs { "x" }, scalar(1) } },
}
