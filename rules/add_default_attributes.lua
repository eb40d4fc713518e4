local graft = require "graft"
local defaults = require "support.defaults"

return graft.pass "add_default_attributes" {
  doc = "Writes out the attributes that nodes leave to their defaults, for importers that do not "
    .. "know the defaults.",
  keeps_shapes = true,
  run = function(graph)
    local defaults_of = defaults.reader()
    for node in graph:nodes() do
      for _, attr in ipairs(defaults_of(node)) do
        if not node:has_attr(attr.name) then
          node.attr[attr.name] = attr.default
        end
      end
    end
  end,
}
