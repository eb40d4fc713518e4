local graft = require "graft"
local selection = require "support.selection"

---The name that `from` and `to` give to a node; nil when `from` does not match it.
---@param name string
---@param from string
---@param to string
---@return string?
local function new_name(name, from, to)
  local head, tail = from:match "^(.-)%*(.*)$"
  if not head then
    return name == from and to or nil
  elseif #name < #head + #tail or name:sub(1, #head) ~= head then
    return nil
  elseif name:sub(#name - #tail + 1) ~= tail then
    return nil
  end
  return (to:gsub("%*", { ["*"] = name:sub(#head + 1, #name - #tail) }))
end

---@param graph graft.Graph
---@param params { from: string[], to: string[] }
---@return { node: graft.Node, name: string }[]
local function plan(graph, params)
  local changes, has_matched = {}, {}
  for node in graph:nodes() do
    for i, from in ipairs(params.from) do
      local name = new_name(node.name, from, params.to[i])
      if name then
        changes[#changes + 1], has_matched[i] = { node = node, name = name }, true
        break
      end
    end
  end
  for i, from in ipairs(params.from) do
    if not has_matched[i] then
      graft.decline(("there is no node named %s"):format(from))
    end
  end
  return changes
end

return graft.pass "rename" {
  doc = "Renames nodes, in every body. Inputs, colocations, signatures, collections and the saver "
    .. "follow.",
  params = {
    from = { type = "list", doc = "The old names. One * in a name matches any text." },
    to = { type = "list", doc = "A new name for each. A * stands for the text that was matched." },
  },
  keeps_shapes = true,
  run = function(graph, params)
    if #params.from ~= #params.to then
      error(("`from` has %d names, but `to` has %d"):format(#params.from, #params.to), 0)
    end
    for i, from in ipairs(params.from) do
      params.from[i], params.to[i] = selection.node_name(from), selection.node_name(params.to[i])
    end
    local changes, is_renamed = plan(graph, params), {}
    for _, change in ipairs(changes) do
      is_renamed[change.node] = true
    end
    for _, change in ipairs(changes) do
      -- A node that is still to be renamed steps aside, so that two can swap names.
      local holder = change.node.body:node(change.name)
      if holder and holder ~= change.node and is_renamed[holder] then
        holder.name = holder.body:unique_name(holder.name)
      end
      change.node.name, is_renamed[change.node] = change.name, nil
    end
  end,
}
