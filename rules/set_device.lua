local graft = require "graft"
local selection = require "support.selection"

return graft.pass "set_device" {
  doc = "Places nodes on a device.",
  params = selection.params {
    device = { type = "string", doc = "The device, as in /device:GPU:0." },
    overwrite = { type = "boolean", default = true, doc = "Also move nodes that have a device." },
  },
  keeps_shapes = true,
  run = function(graph, params)
    for _, node in ipairs(selection.nodes(graph, params)) do
      if params.overwrite or node.device == "" then
        node.device = params.device
      end
    end
  end,
}
