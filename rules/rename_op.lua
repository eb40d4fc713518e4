local graft = require "graft"
local selection = require "support.selection"

return graft.pass "rename_op" {
  doc = "Gives the nodes of one op another. They keep the attributes that the new op has too.",
  params = {
    from = { type = "string", doc = "The old op." },
    to = { type = "string", doc = "The new op. Declare a custom one with --ops." },
    nodes = selection.params({}).nodes,
  },
  run = function(graph, params)
    for _, node in ipairs(selection.nodes(graph, { op = { params.from }, nodes = params.nodes })) do
      node.op = params.to
    end
  end,
}
