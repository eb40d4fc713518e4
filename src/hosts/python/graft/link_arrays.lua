-- Makes constants read the variables that now hold their values.
local graft = require "graft"
local op = graft.op

return graft.pass "link_arrays" {
  params = { handles = { type = "string", doc = "Lines of a node, a container and a name." } },
  run = function(graph, params)
    for node, container, name in params.handles:gmatch "([^\t\n]+)\t([^\t]*)\t([^\n]+)" do
      local constant = assert(graph:node(node))
      local dtype, shape = constant.attr.dtype, constant:output(0).shape
      local variable =
        op.VarHandleOp { container = container, shared_name = name, dtype = dtype, shape = shape }
      graph:replace(constant, graph:add(op.ReadVariableOp { variable, dtype = dtype }, constant))
    end
  end,
}
