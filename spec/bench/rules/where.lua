-- Fires at every Tanh that a Lua function accepts.
local graft = require "graft"
local op = graft.op

return graft.rule "tanh_to_softsign" {
  match = op.Tanh { "x" },
  where = function(m)
    return m.x.dtype == "float"
  end,
  replace = op.Softsign { "x" },
}
