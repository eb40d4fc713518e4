-- Removes the nodes that pass their input on and matter only to training. See docs/folding.md.
local graft = require "graft"
local rule, op, any_of = graft.rule, graft.op, graft.any_of

local MARKERS = { "DebugGradientIdentity", table.unpack(graft.ops_with "stops_gradient") }

local params = {
  keep_gradients = { default = false, doc = "Leave the nodes that steer gradients." },
}

---@param _ graft.Match
---@param values graft.Params
local function may_change_gradients(_, values)
  return not values.keep_gradients, "the gradients need it"
end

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
    params = params,
    match = any_of(MARKERS) { "x" },
    where = may_change_gradients,
    replace = "x",
    keeps_shapes = true,
  },

  -- tf.custom_gradient hangs its gradient on an IdentityN. Any other is there to hold values back.
  rule "custom_gradient" {
    params = params,
    match = op.IdentityN { graft.rest "inputs" },
    where = function(m, values)
      if not m.root.attr._gradient_op_type then
        return false, "it has no custom gradient"
      end
      return may_change_gradients(m, values)
    end,
    replace = function(m)
      return m.inputs
    end,
    keeps_shapes = true,
  },

  graft.passes.remove_identity,
}
