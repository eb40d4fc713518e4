local graft = require "graft"

return graft.pass "sort_nodes" {
  doc = "Lists each node after its inputs, for the importers that need it. The order changes as "
    .. "little as it can, and a TensorFlow 1 loop is opened at its NextIteration.",
  keeps_shapes = true,
  run = function(graph)
    for _, body in ipairs(graph:bodies()) do
      body:set_order(body:sorted_nodes())
    end
  end,
}
