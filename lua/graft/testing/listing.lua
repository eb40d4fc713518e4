-- A graph as text, one node a line.
local inspect = require "graft.inspect"

-- A longer listing shows only its marked lines.
local LONGEST_WHOLE = 60

---@param graph graft.Graph
---@return { subject: any, text: string }[]
local function lines_of(graph)
  local lines = {}
  for _, body in ipairs(graph:bodies()) do
    local indent = body.is_function and "  " or ""
    if body.is_function then
      lines[#lines + 1] = { subject = body, text = tostring(body) }
    end
    local groups = { body:arguments(), body:sorted_nodes(), body:results(), body:control_results() }
    for _, nodes in ipairs(groups) do
      for _, node in ipairs(nodes) do
        lines[#lines + 1] = { subject = node, text = indent .. inspect.node_line(node) }
      end
    end
  end
  return lines
end

---@param graph graft.Graph
---@param marked table<any, boolean> Nodes and bodies.
---@param mark string
---@return string
return function(graph, marked, mark)
  local lines, shown = lines_of(graph), {}
  local is_whole = mark == "" or #lines <= LONGEST_WHOLE
  for _, line in ipairs(lines) do
    if marked[line.subject] then
      shown[#shown + 1] = mark .. line.text
    elseif is_whole then
      shown[#shown + 1] = (" "):rep(#mark) .. line.text
    end
  end
  if not is_whole then
    shown[#shown + 1] = ("  (and %d other lines)"):format(#lines - #shown)
  end
  return table.concat(shown, "\n")
end
