local graft = require "graft"
local selection = require "support.selection"

return graft.pass "clear_devices" {
  doc = "Removes the device of each node, so that the graph runs wherever it is loaded.",
  params = selection.params {},
  keeps_shapes = true,
  run = function(graph, params)
    for _, node in ipairs(selection.nodes(graph, params)) do
      node.device = ""
    end
  end,
}
