-- Stores weights in eight bits. It is lossy. See docs/folding.md.
local graft = require "graft"
local weights = require "support.weights"
local xla = require "support.xla"
local op = graft.op

local HIGHEST_LEVEL = 127
local SMALLEST_BOUND = 1e-30 -- A step below this would be flushed to zero.
local BYTES_PER_CHANNEL = 8

-- Each channel's weights become whole multiples of its own step, so zero stays zero.
---@param found graft.Weights
---@return graft.Tensor?, function?
local function quantize(found)
  local tensor, node = found.tensor, found.node
  local others, spread = {}, {}
  for axis, size in ipairs(tensor.shape) do
    local has_channels = axis == found.axis + 1
    others[#others + 1] = not has_channels and axis - 1 or nil
    spread[axis] = has_channels and size or 1
  end
  if spread[found.axis + 1] * BYTES_PER_CHANNEL >= 3 * tensor.size then
    return nil -- The bounds would take more than the levels save.
  end
  local bounds = tensor:abs():max(others):maximum(SMALLEST_BOUND)
  local steps = (bounds / HIGHEST_LEVEL):reshape(spread)
  local levels = (tensor / steps):round()
  local function store()
    local dequantize = op.Dequantize {
      levels:cast "qint8", -bounds, bounds,
      mode = "SCALED",
      narrow_range = true,
      axis = found.axis,
    }
    node.body:replace(node, node.body:add(dequantize, node))
  end
  return levels * steps, store
end

return graft.pass "quantize_weights" {
  doc = "Stores the weights of products, convolutions and embeddings as eight-bit levels and a "
    .. "Dequantize node, in about a quarter of the space. It is lossy: a weight moves by up to "
    .. "1/254 of the largest in its output channel.",
  params = weights.params {},
  keeps_shapes = true,
  run = function(graph, params)
    local is_compiled = xla.compiled_nodes(graph)
    weights.approximate(graph, params, function(found)
      if is_compiled(found.node) then
        return graft.note(found.node, "it stays: XLA compiles it, and cannot dequantize it")
      end
      return quantize(found)
    end)
  end,
}
