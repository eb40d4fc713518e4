-- Which input of which node each value is.

---@alias graft.Use { node: graft.Node, position: integer }

---Returns a function that lists the uses of a node's outputs, by their index. It reads each node's
---inputs once, however wide the node is, so it does not see later edits.
---@return fun(node: graft.Node): table<integer, graft.Use[]?>
return function()
  local by_node, is_read, is_complete = {}, {}, {}
  return function(node)
    for _, consumer in ipairs(is_complete[node] and {} or node:consumers()) do
      for position, input in ipairs(is_read[consumer] and {} or consumer:inputs()) do
        local by_output, index = by_node[input.node] or {}, input.index or 0
        by_node[input.node], by_output[index] = by_output, by_output[index] or {}
        table.insert(by_output[index], { node = consumer, position = position })
      end
      is_read[consumer] = true
    end
    is_complete[node] = true
    return by_node[node] or {}
  end
end
