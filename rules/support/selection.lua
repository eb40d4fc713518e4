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

---A node's name, from that or from the name of one of its outputs.
---@param name string
---@return string
function selection.node_name(name)
  return (name:gsub("^%^", ""):gsub(":%d+$", ""))
end

---Keeps the nodes that match any of the names, and declines at a name that matches none of them.
---@param nodes graft.Node[]
---@param names string[]
---@param matches fun(node: graft.Node, name: string): boolean
---@param complaint string
---@return graft.Node[]
local function narrow(nodes, names, matches, complaint)
  local chosen, has_matched = {}, {}
  for _, node in ipairs(nodes) do
    for _, name in ipairs(names) do
      if matches(node, name) then
        has_matched[name] = true
        if chosen[#chosen] ~= node then
          chosen[#chosen + 1] = node
        end
      end
    end
  end
  for _, name in ipairs(names) do
    if not has_matched[name] then
      graft.decline(("there is no node %s %s"):format(complaint, name))
    end
  end
  return chosen
end

---The chosen nodes, in every body.
---@param graph graft.Graph
---@param params graft.Selection
---@return graft.Node[]
function selection.nodes(graph, params)
  local nodes, complaint = {}, "named"
  for node in graph:nodes() do
    nodes[#nodes + 1] = node
  end
  if params.op then
    nodes = narrow(nodes, params.op, function(node, op)
      return node.op == op
    end, "with the op")
    complaint = ("with the op %s named"):format(table.concat(params.op, " or "))
  end
  if params.nodes then
    local globs = {}
    for i, name in ipairs(params.nodes) do
      globs[i] = selection.node_name(name)
    end
    nodes = narrow(nodes, globs, function(node, glob)
      return node:in_scope(glob)
    end, complaint)
  end
  if #nodes == 0 and (params.op or params.nodes) then
    graft.decline "the list of nodes or of ops is empty"
  end
  return nodes
end

return selection
