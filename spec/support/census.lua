-- Random graphs, and a census of them by trying every subset and every numbering of its nodes.
local text = require "spec.support.graph_text"

local census = {}

local STRING = { T = "type: DT_STRING" }

-- `shared`: the inputs have one port. `list`: they stand or fall together.
local KINDS = {
  { op = "Const", inputs = 0 },
  { op = "Neg", inputs = 1 },
  { op = "Sub", inputs = 2 },
  { op = "Mul", inputs = 2, shared = true },
  { op = "Add", inputs = 2, shared = true },
  { op = "Add", inputs = 2, attrs = STRING },
  { op = "AddN", shared = true },
  { op = "Pack", list = true },
  { op = "Unique", inputs = 1, outputs = 2 },
  { op = "Mystery", outputs = 2 },
}

-- Few kinds of node make for symmetry. One graph in four has cycles.
function census.random_graph(seed, count)
  math.randomseed(seed)
  local kinds, nodes = {}, {}
  for i = 1, math.random(2, 5) do
    kinds[i] = KINDS[math.random(#KINDS)]
  end
  for i = 1, count do
    local kind = i == 1 and KINDS[1] or kinds[math.random(#kinds)]
    nodes[i] = { name = "n" .. i, kind = kind, links = {} }
  end
  for i = 2, count do
    local node = nodes[i]
    local function source()
      return math.random(seed % 4 == 0 and count or i - 1)
    end
    for input = 1, node.kind.inputs or math.random(3) do
      local from = source()
      local output = math.random(nodes[from].kind.outputs or 1) - 1
      local port = node.kind.shared and "all" or input
      node.links[input] = { from = from, output = output, input = port }
    end
    for _ = 1, math.random(8) - 6 do
      node.links[#node.links + 1] = { from = source(), output = "control", input = "control" }
    end
  end
  return nodes
end

function census.graph_text(nodes)
  local parts = {}
  for i, node in ipairs(nodes) do
    local inputs = {}
    for j, link in ipairs(node.links) do
      local name = nodes[link.from].name
      inputs[j] = link.input == "control" and "^" .. name or name .. ":" .. link.output
    end
    table.insert(parts, math.random(i), text.node(node.name, node.kind.op, inputs, node.kind.attrs))
  end
  return text.graph(parts)
end

local function is_whole(nodes, members)
  for index in pairs(members) do
    local node, inside = nodes[index], {}
    for _, link in ipairs(node.links) do
      local port = node.kind.list and link.input ~= "control" and "list" or link.input
      local is_inside = members[link.from] ~= nil
      if inside[port] == not is_inside then
        return false
      end
      inside[port] = is_inside
    end
  end
  return true
end

local function is_connected(nodes, subset, members)
  local reached, count = { [subset[1]] = true }, 1
  for _ = 1, #subset do
    for _, index in ipairs(subset) do
      for _, link in ipairs(nodes[index].links) do
        if members[link.from] and reached[index] ~= reached[link.from] then
          reached[index], reached[link.from], count = true, true, count + 1
        end
      end
    end
  end
  return count == #subset
end

local function positions(order)
  local position = {}
  for i, index in ipairs(order) do
    position[index] = i
  end
  return position
end

local function spell(nodes, order)
  local position, parts = positions(order), {}
  for i, index in ipairs(order) do
    parts[#parts + 1] = i .. nodes[index].kind.op
    for _, link in ipairs(nodes[index].links) do
      if position[link.from] then
        parts[#parts + 1] = table.concat({ position[link.from], link.output, i, link.input }, ",")
      end
    end
  end
  table.sort(parts)
  return table.concat(parts, " ")
end

-- The least spelling of a list of nodes, over all their orders.
function census.form(nodes, subset)
  local order, least = { table.unpack(subset) }, nil
  local function permute(at)
    if at >= #order then
      local spelling = spell(nodes, order)
      least = least and least < spelling and least or spelling
      return
    end
    for i = at, #order do
      order[at], order[i] = order[i], order[at]
      permute(at + 1)
      order[at], order[i] = order[i], order[at]
    end
  end
  permute(1)
  return least
end

-- From each form to the subsets that have it.
function census.exhaustive(nodes, size)
  local shapes, subset = {}, {}
  local function extend(first)
    if #subset < size then
      for index = first, #nodes do
        subset[#subset + 1] = index
        extend(index + 1)
        subset[#subset] = nil
      end
      return
    end
    local members = positions(subset)
    if is_whole(nodes, members) and is_connected(nodes, subset, members) then
      local form = census.form(nodes, subset)
      shapes[form] = shapes[form] or {}
      table.insert(shapes[form], { table.unpack(subset) })
    end
  end
  extend(1)
  return shapes
end

return census
