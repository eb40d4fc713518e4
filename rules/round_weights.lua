-- Rounds weights to a few values, which compress well. It is lossy. See docs/folding.md.
local graft = require "graft"
local weights = require "support.weights"

-- The values are multiples of one step, so zero stays zero.
---@param tensor graft.Tensor
---@param count integer
---@return graft.Tensor? rounded nil when the weights are all alike, or too far apart.
local function rounded(tensor, count)
  local low = tensor:min()
  local step = (tensor:max() - low) / (count - 1)
  local last = (low / step):round() + (count - 1)
  if (last * step):is_finite():item() then
    -- Adding zero turns -0 into +0.
    return (tensor / step):round():minimum(last) * step + 0
  end
end

return graft.pass "round_weights" {
  doc = "Rounds the weights of products, convolutions and embeddings to evenly spaced values, so "
    .. "that the file compresses to about a third. It is lossy: a weight moves by up to half a "
    .. "step.",
  params = weights.params {
    num_steps = { default = 256, minimum = 2, doc = "How many values a tensor may have." },
  },
  keeps_shapes = true,
  run = function(graph, params)
    weights.approximate(graph, params, function(found)
      local new = rounded(found.tensor, params.num_steps)
      return new, new and function()
        found.node.attr.value = new
      end
    end)
  end,
}
