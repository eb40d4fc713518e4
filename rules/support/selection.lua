-- The `nodes` and `op` parameters, by which the editing rules choose what to edit.
local graft = require "graft"

local selection = {}

---@class graft.Selection
---@field nodes? string[]
---@field op? string[]

---Adds the two parameters to a step's own.
---@param params table<string, table>
---@return table<string, table>
function selection.params(params)
  params.nodes = {
    type = "list",
    optional = true,
    doc = "Only the nodes with these names or in these scopes; * and ? are wildcards.",
  }
  params.op = { type = "list", optional = true, doc = "Only the nodes with these ops." }
  return params
end

---@param list string[]
---@param accepts fun(item: string): boolean
---@return boolean
local function any(list, accepts)
  for _, item in ipairs(list) do
    if accepts(item) then
      return true
    end
  end
  return false
end

---The chosen nodes, in every body. It declines when a parameter was given and nothing matches,
---which is more often a slip than not.
---@param graph graft.Graph
---@param params graft.Selection
---@return graft.Node[]
function selection.nodes(graph, params)
  local chosen, ops, globs = {}, params.op, params.nodes
  local node ---@type graft.Node
  local function has_op(op)
    return node.op == op
  end
  local function is_in_scope(glob)
    return node:in_scope(glob)
  end
  for candidate in graph:nodes() do
    node = candidate
    if (not ops or any(ops, has_op)) and (not globs or any(globs, is_in_scope)) then
      chosen[#chosen + 1] = node
    end
  end
  if #chosen == 0 and (ops or globs) then
    local with_op = ops and " with the op " .. table.concat(ops, " or ") or ""
    local named = globs and " named " .. table.concat(globs, " or ") or ""
    graft.decline("there is no node" .. with_op .. named)
  end
  return chosen
end

return selection
