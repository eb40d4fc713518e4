local graft = require "graft"
local rule, op, scalar = graft.rule, graft.op, graft.scalar

-- Keras 3 writes the exact GELU as 0.5 x * erfc(-x / sqrt(2)).
local half_x = op.Mul { scalar(0.5), "x" }
local exact = op.Erfc { op.Mul { op.Neg { "x" }, graft.near(math.sqrt(0.5), 1e-6) } }

-- The approximation is 0.5 x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))).
local cubic = op.AddV2 { "x", op.Mul { scalar(0.044715), op.Mul { "x", op.Square { "x" } } } }
local tanh = op.AddV2 { scalar(1), op.Tanh { op.Mul { scalar(math.sqrt(2 / math.pi)), cubic } } }

return rule "gelu_tanh" {
  match = op.Mul { half_x, exact },
  replace = op.Mul { half_x, tanh },
}
