-- Usage: lua5.4 make_mlp.lua OUT
-- Writes the tutorial's model: four dense layers, with leaky ReLUs spelled out between them.
local graft = require "graft"
local testing = require "graft.testing"

local SIZES = { 8, 16, 16, 16, 4 }
local SLOPES = { 0.2, 0.2, 0.1 }

local function weights(rows, columns)
  local values = {}
  for i = 1, rows * columns do
    values[i] = math.sin(i * columns) / rows
  end
  return graft.constant(graft.tensor(values, "float", { rows, columns }))
end

local model = testing.graph(function(g)
  local function add(name, node)
    g[name] = node
    return g[name]
  end

  local value = add("x", g.input("float", { -1, SIZES[1] }))
  for layer = 1, #SIZES - 1 do
    local scope = "dense" .. layer .. "/"
    local kernel = add(scope .. "kernel", weights(SIZES[layer], SIZES[layer + 1]))
    value = add(scope .. "product", g.MatMul { value, kernel })
    if SLOPES[layer] then
      local slope = add(scope .. "slope", g.scalar(SLOPES[layer], "float"))
      local scaled = add(scope .. "scaled", g.Mul { slope, value })
      value = add(scope .. "leaky", g.Maximum { scaled, value })
    end
  end
  g.y = g.Softmax { value }
end)

model:save(assert((...), "usage: lua5.4 make_mlp.lua OUT"))
