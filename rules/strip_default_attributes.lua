local graft = require "graft"
local defaults = require "support.defaults"

return graft.pass "strip_default_attributes" {
  doc = "Removes the attributes that hold their defaults. The file shrinks, and older runtimes "
    .. "meet fewer attributes that they do not know.",
  keeps_shapes = true,
  run = function(graph)
    local defaults_of = defaults.reader()
    for node in graph:nodes() do
      for _, attr in ipairs(defaults_of(node)) do
        if node:has_attr(attr.name) and defaults.same(node.attr[attr.name], attr.default) then
          node.attr[attr.name] = nil
        end
      end
    end
  end,
}
