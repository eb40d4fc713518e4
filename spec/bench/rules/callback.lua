-- Fires at every Tanh, with Lua to accept the match and Lua to build its replacement.
local graft = require "graft"
local op = graft.op

return graft.rule "tanh_to_softsign" {
  match = op.Tanh { "x" },
  where = function(m)
    return m.x.dtype == "float"
  end,
  replace = function(m)
    return op.Softsign { m.x }
  end,
}
