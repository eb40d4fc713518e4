-- For steps that are made of others.
local graft = require "graft"

local steps = {}

---Runs a step that the result would be wrong without, and declines if it does.
---@param graph graft.Graph
---@param step graft.Runnable
function steps.must(graph, step)
  local is_done, reason = graph:run(step)
  if not is_done then
    graft.decline(reason)
  end
end

---Runs a step that the result is only better with.
---@param graph graft.Graph
---@param step graft.Step
function steps.try(graph, step)
  local is_done, reason = graph:run(step)
  if not is_done then
    graft.note(("%s was left out: %s"):format(step.name, reason))
  end
end

---The sound nodes, in every body, whose op has one of these traits.
---@param graph graft.Graph
---@param ... string
---@return graft.Node[]
function steps.nodes_with(graph, ...)
  local nodes = {}
  for _, name in ipairs(graph:has_trait(...) and graft.ops_with(...) or {}) do
    for node in graph:nodes(name) do
      nodes[#nodes + 1] = node.sound and node or nil
    end
  end
  return nodes
end

return steps
