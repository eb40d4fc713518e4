-- Stores large float constants in eight bits. It is lossy. See docs/folding.md.
local graft = require "graft"
local op = graft.op

local HIGHEST_LEVEL = 255

-- Dequantize's MIN_FIRST mode computes (level + round(low / step)) * step, so zero stays zero.
---@param weights graft.Tensor
local function quantized(weights)
  local low, high = weights:min(), weights:max()
  local step = (high - low) / HIGHEST_LEVEL
  local first = (low / step):round()
  -- Weights that are nearly all alike lie more steps from zero than a float can count.
  if not (step:is_finite():item() and math.abs(first:item()) < 1 << 16) then
    return nil, "its values are nearly all alike, or not all finite"
  end
  local levels = ((weights / step):round() - first):minimum(HIGHEST_LEVEL)
  return op.Dequantize { levels:cast "quint8", low, high, mode = "MIN_FIRST" }
end

return graft.rule "quantize_weights" {
  doc = "Stores each large float constant as eight-bit levels and a Dequantize node, in a quarter "
    .. "of the space. It is lossy: a weight moves by up to half of 1/255 of its tensor's range.",
  params = {
    minimum_size = { type = "integer", default = 1024, doc = "Fewer elements stay as they are." },
  },
  match = graft.constant():dtype "float",
  where = function(m, params)
    return m.root.constant.size >= math.max(params.minimum_size, 2), "it is too small"
  end,
  replace = function(m)
    return quantized(m.root.constant)
  end,
  keeps_shapes = true,
}
