-- Lets parallel tf.data stages give their elements in any order. See docs/tf-data.md.
local graft = require "graft"
local rule, any_op, like = graft.rule, graft.any_op, graft.like

return {
  doc = "Lets the parallel stages of a tf.data pipeline give each element as soon as it is ready. "
    .. "A stage with deterministic=True keeps its order.",
  graft.check_pipeline,

  rule "deterministic_attribute" {
    match = any_op { deterministic = "default" },
    replace = like "root" { deterministic = "false" },
    keeps_shapes = true,
  },

  -- Older versions of the ops have a boolean for it.
  rule "sloppy_attribute" {
    match = any_op { sloppy = false },
    replace = like "root" { sloppy = true },
    keeps_shapes = true,
  },
}
