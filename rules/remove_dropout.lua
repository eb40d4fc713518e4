-- Turns dropout off. See docs/folding.md.
--
-- Dropout keeps each element with the probability `keep` = 1 - `rate`, and divides it by `keep`.
-- A random mask without that division is something else, and stays.
local graft = require "graft"
local op, any_of, optional, scalar = graft.op, graft.any_of, graft.optional, graft.scalar

local SOURCES = { "RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2" }
local MOST_STEPS = 4

local add, divide = any_of { "Add", "AddV2" }, any_of { "RealDiv", "Div" }

-- A scalar as a * v + b, where v is the one value that is not a constant, or as 1 / (a * v + b).
---@class (private) Formula
---@field v? graft.Value
---@field a number
---@field b number
---@field is_inverse? boolean

---@param value graft.Value
---@param steps integer
---@return Formula
local function formula(value, steps)
  local node, tensor = value.node, value.constant
  if tensor and tensor.size == 1 and type(tensor:item()) == "number" then
    return { a = 0, b = tensor:item() }
  end
  local first = steps < MOST_STEPS and node:input(1) and formula(node:input(1), steps + 1)
  local second = first and node:input(2) and formula(node:input(2), steps + 1)
  if first and node.op == "Identity" then
    return first
  elseif first and second and not (first.v or first.is_inverse or second.is_inverse) then
    if node.op == "Sub" then
      return { v = second.v, a = -second.a, b = first.b - second.b }
    elseif first.b == 1 and (node.op == "RealDiv" or node.op == "Div") then
      return { v = second.v, a = second.a, b = second.b, is_inverse = true }
    end
  end
  return { v = value, a = 1, b = 0 }
end

-- Whether x is divided by the probability with which the mask keeps it.
---@param m graft.Match
local function scales_by_what_it_keeps(m)
  local kept = formula(m.keep or m.rate, 0)
  if m.rate then
    kept.a, kept.b = -kept.a, 1 - kept.b
  end
  local scaling = formula(m.divisor or m.factor, 0)
  local multiplies = (m.factor ~= nil) ~= (scaling.is_inverse or false)
  if multiplies and not scaling.v then
    multiplies, scaling.b = false, 1 / scaling.b
  end
  local rounding = (m.x.dtype == "half" or m.x.dtype == "bfloat16") and 1e-2 or 1e-6
  return not (multiplies or kept.is_inverse)
    and kept.v == scaling.v
    and kept.a == scaling.a
    and math.abs(kept.b - scaling.b) <= rounding
end

-- A `noise_shape` that is larger than x would broadcast it.
---@param m graft.Match
local function noise_fits_x(m)
  local x, noise = m.x.shape, m.source.shape
  for i, size in ipairs(x and noise or {}) do
    if #noise > #x or (size > 1 and x[#x - #noise + i] == 1) then
      return false
    end
  end
  return true
end

---@param m graft.Match
local function keeps_everything(m)
  local probability = formula(m.keep or m.rate, 0)
  return not (probability.v or probability.is_inverse) and probability.b == (m.keep and 1 or 0)
end

---@param m graft.Match
---@param values { only_idle: boolean }
local function is_dropout(m, values)
  if values.only_idle and not keeps_everything(m) then
    return false, "it may drop elements"
  elseif not scales_by_what_it_keeps(m) then
    return false, "the input is not divided by the probability of keeping it"
  end
  return noise_fits_x(m), "the mask is larger than the input"
end

-- tf.random.uniform may spell out its bounds, as r * (1 - 0) + 0. The random op itself is only
-- captured, since a gradient may need it too.
local source = graft.capture("source"):where(function(value)
  for _, name in ipairs(SOURCES) do
    if value.node.op == name then
      return true
    end
  end
  return false
end)
local width = any_of { scalar(1), op.Sub { scalar(1), scalar(0) } }
local noise = optional(add { optional(op.Mul { source, width }), scalar(0) })

---@param value graft.Pattern | string
local function scaled(value)
  return any_of { divide { value, "divisor" }, op.Mul { value, "factor" } }
end

local is_kept = op.GreaterEqual { noise, "rate" }
local mask = any_of { op.Floor { add { "keep", noise } }, op.Cast { is_kept } }

local params = {
  only_idle = { default = false, doc = "Only those whose rate is known to be 0." },
}

local dropout = graft.rule "dropout" {
  params = params,
  match = any_of {
    -- The older forms: x / keep * mask, where mask = floor(keep + noise) or cast(noise >= rate)
    op.Mul { scaled "x", mask },
    -- The same in the other orders that people write
    scaled(op.Mul { "x", mask }),
    op.Mul { "x", scaled(mask) },
    -- Today's: where(noise >= rate, x / (1 - rate), 0)
    graft.any_version "Select" { is_kept, scaled "x", graft.filled(0) },
  },
  where = is_dropout,
  replace = "x",
  keeps_shapes = true,
}

---@param graph graft.Graph
---@return graft.Node[]
local function used_sources(graph)
  local nodes = {}
  for _, name in ipairs(SOURCES) do
    for node in graph:nodes(name) do
      nodes[#nodes + 1] = #node:consumers() > 0 and node or nil
    end
  end
  return nodes
end

-- A random op is stateful, so it outlives its consumers unless it is removed by name.
---@param node graft.Node
local function remove_source(node)
  if node.live and not node.kept and #node:consumers() == 0 then
    local body, shape = node.body, node:input(1).node
    body:remove(node)
    body:remove_unused(shape)
  end
end

return graft.pass "remove_dropout" {
  doc = "Replaces each dropout with its input, as at inference. It knows the old and new "
    .. "forms of tf.nn.dropout, stateless dropout and Keras's Dropout layers.",
  keeps_shapes = true,
  params = params,
  run = function(graph, values)
    local sources = used_sources(graph)
    if #sources > 0 then
      graph:run(dropout, values)
    end
    for _, node in ipairs(sources) do
      remove_source(node)
    end
  end,
}
