-- Rounds large float constants to a few values, which compress well. It is lossy.
-- See docs/folding.md.
local graft = require "graft"

-- The values are multiples of one step, so zero stays zero.
---@param weights graft.Tensor
---@param count integer
---@return graft.Tensor? rounded nil when the weights are all alike, or not all finite.
local function rounded(weights, count)
  local low = weights:min()
  local step = (weights:max() - low) / (count - 1)
  local last = (low / step):round() + (count - 1)
  if (last * step):is_finite():item() then
    -- Adding zero turns -0 into +0.
    return (weights / step):round():minimum(last) * step + 0
  end
end

return graft.pass "round_weights" {
  doc = "Rounds each large float constant to evenly spaced values, so that the file compresses to "
    .. "about a third. It is lossy: a weight moves by up to half a step.",
  params = {
    num_steps = { default = 256, minimum = 2, doc = "How many values a tensor may have." },
    minimum_size = { type = "integer", default = 1024, doc = "Fewer elements stay as they are." },
  },
  keeps_shapes = true,
  run = function(graph, params)
    for node in graph:nodes "Const" do
      local weights = node.dtype == "float" and node.constant
      local is_large = weights and weights.size >= params.minimum_size
      local new_weights = weights and is_large and rounded(weights, params.num_steps)
      if new_weights then
        node.attr.value = new_weights
      end
    end
  end,
}
