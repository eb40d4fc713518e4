local graft = require "graft"

-- Identity(x) = x, wherever the Identity does nothing else: see graft.plain_identity.
return graft.rule "remove_identity" {
  doc = "Removes the Identity nodes that only forward their input. One stays if it has control "
    .. "edges or a kept name, reads a reference variable, or moves its input to another device.",
  match = graft.plain_identity { "x" },
  replace = "x",
  keeps_shapes = true,
}
