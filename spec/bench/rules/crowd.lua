-- Three rules that each fire once a layer, after `idle` that never do. A quarter of the idle ones
-- start at an op that the graph has.
local graft = require "graft"
local rule, op = graft.rule, graft.op

local UNUSED = {
  "Abs", "Acos", "Asin", "Atan", "Ceil", "Cos", "Cosh", "Elu", "Erf", "Exp", "Floor", "Log", "Relu",
  "Rint", "Round", "Selu", "Sign", "Sin", "Sinh", "Tan",
}
local USED = { "Neg", "Tanh", "Identity" }

return function(idle)
  local rules = {}
  for i = 1, idle do
    local outer = i % 4 == 0 and USED[i % #USED + 1] or UNUSED[i % #UNUSED + 1]
    local inner = UNUSED[i // 4 % #UNUSED + 1]
    rules[i] = rule("idle_" .. i) { match = op[outer] { op[inner] { "x" } }, replace = "x" }
  end
  rules[idle + 1] = rule "negated_twice" { match = op.Neg { op.Neg { "x" } }, replace = "x" }
  rules[idle + 2] = rule "identity" { match = op.Identity { "x" }, replace = "x" }
  rules[idle + 3] = rule "softsign" {
    match = op.Tanh { "x" },
    replace = op.Softsign { "x" },
    changes_values = true,
  }
  return rules
end
