-- Removes the nodes that pass their input on and matter only to training. See docs/folding.md.
local graft = require "graft"
local rule, op, any_of = graft.rule, graft.op, graft.any_of

return {
  doc = "Removes CheckNumerics, the nodes that only steer gradients, and plain Identity nodes. "
    .. "Assertions stay.",

  -- These are stateful only so that TensorFlow's own rewrites keep them.
  rule "numerics_check" {
    match = graft.any_version "CheckNumerics" { "x" },
    replace = "x",
    absorbs_effects = true,
    keeps_shapes = true,
  },

  rule "gradient_marker" {
    match = any_of { "StopGradient", "PreventGradient", "DebugGradientIdentity" } { "x" },
    replace = "x",
    keeps_shapes = true,
  },

  -- tf.custom_gradient hangs its gradient on an IdentityN. Any other is there to hold values back.
  rule "custom_gradient" {
    match = op.IdentityN { graft.rest "inputs" },
    where = function(m)
      return m.root.attr._gradient_op_type ~= nil, "it has no custom gradient"
    end,
    replace = function(m)
      return m.inputs
    end,
    keeps_shapes = true,
  },

  graft.passes.remove_identity,
}
