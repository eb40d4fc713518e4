-- Replaces the exact GELU with its tanh form, which is within 0.0005 of it.
local graft = require "graft"
local op, scalar, near = graft.op, graft.scalar, graft.near

-- TensorFlow 2.19 writes x/2 * erfc(-x / sqrt 2). Older versions write x/2 * (1 + erf(x / sqrt 2)).
local twice_the_cdf = graft.any_of {
  op.Erfc { op.Mul { op.Neg { "x" }, near(math.sqrt(0.5), 1e-6) } },
  op.AddV2 { scalar(1), op.Erf { op.RealDiv { "x", near(math.sqrt(2), 1e-6) } } },
}

-- x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3)))
local cubic = op.AddV2 { "x", op.Mul { 0.044715, op.Mul { "x", op.Square { "x" } } } }
local estimate = op.AddV2 { 1, op.Tanh { op.Mul { math.sqrt(2 / math.pi), cubic } } }

return graft.rule "tanh_gelu" {
  match = op.Mul { op.Mul({ scalar(0.5), "x" }):as "half", twice_the_cdf },
  replace = op.Mul { "half", estimate },
}
