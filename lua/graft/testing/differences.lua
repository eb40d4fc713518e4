-- Decides whether two graphs are the same up to names. Vertices start with the colour of their
-- label, and colours are split by those of their neighbours until no more can be. Where several
-- vertices still share one, each pairing is tried.
local vertices_of = require "graft.testing.vertices"

---@alias graft.testing.Colours table<graft.testing.Vertex, integer>
---@alias graft.testing.Sides graft.testing.Vertex[][]

---Gives vertices the same colour when they have the same key.
---@param sides graft.testing.Sides
---@param key_of fun(vertex: graft.testing.Vertex): string | integer
---@return graft.testing.Colours
---@return integer count
local function paint(sides, key_of)
  local colours, by_key, count = {}, {}, 0
  for _, side in ipairs(sides) do
    for _, vertex in ipairs(side) do
      local key = key_of(vertex)
      if not by_key[key] then
        count = count + 1
        by_key[key] = count
      end
      colours[vertex] = by_key[key]
    end
  end
  return colours, count
end

---The subjects whose colour is more common on their own side; nil when there are none.
---@param sides graft.testing.Sides
---@param colours graft.testing.Colours
---@return table<any, boolean>?
local function strays_of(sides, colours)
  local surplus, strays = {}, {}
  local signs = { 1, -1 }
  for i, side in ipairs(sides) do
    for _, vertex in ipairs(side) do
      surplus[colours[vertex]] = (surplus[colours[vertex]] or 0) + signs[i]
    end
  end
  for i, side in ipairs(sides) do
    for _, vertex in ipairs(side) do
      strays[vertex.subject] = surplus[colours[vertex]] * signs[i] > 0 or nil
    end
  end
  return next(strays) and strays
end

---@param vertex graft.testing.Vertex
---@param colours graft.testing.Colours
---@return string
local function surroundings(vertex, colours)
  local parts = {}
  for i, link in ipairs(vertex.links) do
    parts[i] = link.label .. "=" .. colours[link.vertex]
  end
  table.sort(parts)
  return colours[vertex] .. " " .. table.concat(parts, " ")
end

---Splits colours until they are stable, or until the sides disagree.
---@param sides graft.testing.Sides
---@param key_of fun(vertex: graft.testing.Vertex): string | integer
---@return graft.testing.Colours
---@return table<any, boolean>? strays
local function refine(sides, key_of)
  local colours, count = paint(sides, key_of)
  local strays, previous_count = strays_of(sides, colours), 0
  while not strays and count > previous_count do
    local previous = colours
    previous_count = count
    colours, count = paint(sides, function(vertex)
      return surroundings(vertex, previous)
    end)
    strays = strays_of(sides, colours)
  end
  return colours, strays
end

---@param side graft.testing.Vertex[]
---@param colours graft.testing.Colours
---@return graft.testing.Vertex?
local function find_ambiguous(side, colours)
  local is_taken = {}
  for _, vertex in ipairs(side) do
    if is_taken[colours[vertex]] then
      return vertex
    end
    is_taken[colours[vertex]] = true
  end
end

---@param sides graft.testing.Sides
---@param key_of fun(vertex: graft.testing.Vertex): string | integer
---@return table<any, boolean>? strays
local function search(sides, key_of)
  local colours, strays = refine(sides, key_of)
  local chosen = not strays and find_ambiguous(sides[1], colours)
  for _, partner in ipairs(chosen and sides[2] or {}) do
    if colours[partner] == colours[chosen] then
      strays = search(sides, function(vertex)
        return (vertex == chosen or vertex == partner) and 0 or colours[vertex]
      end)
      if not strays then
        break
      end
    end
  end
  return strays
end

---@param node graft.Node
---@return boolean
local function is_interface(node)
  local has_default_name = node.name:gsub("_%d+$", "") == node.op
  return (node.kept or node.op:find "^Placeholder" ~= nil) and not has_default_name
end

---Sub(x, y) is not Sub(y, x), so the name of an input or output counts if both graphs have it.
---@param left graft.testing.Vertices
---@param right graft.testing.Vertices
local function label_interfaces(left, right)
  for node in left.graph.main:nodes() do
    local namesake = right.graph:node(node.name)
    if namesake and (is_interface(node) or is_interface(namesake)) then
      left:of(node).label = left:of(node).label .. " named " .. node.name
      right:of(namesake).label = right:of(namesake).label .. " named " .. node.name
    end
  end
end

---nil when the graphs are the same, and otherwise the nodes and bodies that lack a counterpart.
---@param expected graft.Graph
---@param actual graft.Graph
---@return table<any, boolean>?
return function(expected, actual)
  local left, right = vertices_of(expected), vertices_of(actual)
  label_interfaces(left, right)
  return search({ left.list, right.list }, function(vertex)
    return vertex.label
  end)
end
