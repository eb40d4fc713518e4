local graft = require "graft"
local selection = require "support.selection"

return graft.pass "remove_attribute" {
  doc = "Removes attributes from nodes. One that has a default then reads as that, and one that "
    .. "the op requires cannot be removed.",
  params = selection.params {
    name = { type = "list", doc = "The attributes, as in _class,_output_shapes." },
  },
  run = function(graph, params)
    local nodes = selection.nodes(graph, params)
    for _, name in ipairs(params.name) do
      local was_found = false
      for _, node in ipairs(nodes) do
        if node:has_attr(name) then
          node.attr[name], was_found = nil, true
        end
      end
      if not was_found then
        graft.decline(("no node has the attribute %s"):format(name))
      end
    end
  end,
}
