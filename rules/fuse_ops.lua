-- Runs a layer, its bias and its activation as one of TensorFlow's fused CPU kernels.
-- See docs/folding.md.
local graft = require "graft"
local calls = require "support.calls"
local xla = require "support.xla"
local rule, op, any_of, like = graft.rule, graft.op, graft.any_of, graft.like

local CPU_PARTS = { job = true, replica = true, task = true, cpu = true }

---@param device string
local function may_be_cpu(device)
  for part in device:lower():gsub("device:", ""):gmatch "[^/]+" do
    if not CPU_PARTS[part:match "^[^:]*"] then
      return false
    end
  end
  return true
end

-- A function runs where its callers do, so the whole graph is looked at before any rule fires.
---@param node graft.Node
---@return boolean
local function is_for_cpu(node)
  return may_be_cpu(node.device)
end

local find_cpu_nodes = graft.pass "find_cpu_nodes" {
  keeps_shapes = true,
  run = function(graph)
    local is_compiled = xla.compiled_nodes(graph)
    local is_elsewhere = calls.reached_from(graph, function(place)
      local device = getmetatable(place) == "node" and place.device
      return not may_be_cpu(device or place.attr.api_preferred_device or "")
    end)
    function is_for_cpu(node)
      return may_be_cpu(node.device) and not (is_compiled(node) or is_elsewhere[node.body])
    end
  end,
}

-- The fused kernels skip the bias when there is nothing to sum, and know nothing of groups.
---@param m graft.Match
local function kernel_can_run(m)
  local x, w = m.x.shape, m.w.shape
  if not is_for_cpu(m.layer) or m.layer.device ~= m.root.device then
    return false, "the fused kernels are for one CPU, without XLA"
  elseif not (w and w[1]) or math.min(table.unpack(w)) < 1 then
    return false, "the weights may be empty"
  end
  return m.layer.op ~= "Conv2D" or x and x[4] == w[3], "it may be a grouped convolution"
end

-- What the root adds, as a vector. Unlike BiasAdd, an Add may broadcast in other ways.
---@param m graft.Match
---@return graft.Value | graft.Tensor | nil
local function bias_vector(m)
  if m.root.op == "BiasAdd" then
    return m.bias
  end
  local w, shape, tensor = m.w.shape, m.bias.shape, m.bias.constant
  local channels = m.layer.op == "MatMul" and m.layer.attr.transpose_b and w[1] or w[#w]
  if not shape or #shape > #w or shape[#shape] ~= channels then
    return nil
  elseif #shape == 1 then
    return m.bias
  end
  return tensor and tensor.size == channels and tensor:reshape { channels } or nil
end

---@param m graft.Match
local function can_join_bias(m)
  local can_run, reason = kernel_can_run(m)
  if not can_run then
    return false, reason
  end
  return bias_vector(m), "what is added is not one number for each channel"
end

---@param layer graft.Pattern
local function with_bias(layer)
  return any_of {
    op.BiasAdd { layer:as "layer", "bias", data_format = "NHWC" },
    any_of { "Add", "AddV2" } { layer:as "layer", "bias" },
  }
end

local fused_layer = any_of { "_FusedConv2D", "_FusedMatMul" }

return {
  doc = "Joins Conv2D or MatMul, its bias, and a Relu, Relu6, Elu or LeakyRelu after them into "
    .. "_FusedConv2D or _FusedMatMul. These ops are TensorFlow's own, for its CPU runtime.",

  find_cpu_nodes,

  rule "convolution" {
    match = with_bias(op.Conv2D { "x", "w", T = "float", data_format = "NHWC" }),
    where = can_join_bias,
    replace = function(m)
      local attr = m.layer.attr
      return op._FusedConv2D {
        m.x, m.w, bias_vector(m),
        num_args = 1,
        fused_ops = { "BiasAdd" },
        strides = attr.strides,
        padding = attr.padding,
        explicit_paddings = attr.explicit_paddings,
        dilations = attr.dilations,
      }
    end,
    exclusive = true,
    keeps_shapes = true,
  },

  rule "product" {
    match = with_bias(op.MatMul { "x", "w", T = "float", transpose_a = false }),
    where = can_join_bias,
    replace = function(m)
      return op._FusedMatMul {
        m.x, m.w, bias_vector(m),
        num_args = 1,
        fused_ops = { "BiasAdd" },
        transpose_b = m.layer.attr.transpose_b,
      }
    end,
    exclusive = true,
    keeps_shapes = true,
  },

  rule "activation" {
    match = any_of { "Relu", "Relu6", "Elu", "LeakyRelu" } {
      fused_layer({ "x", "w", "bias", T = "float", fused_ops = { "BiasAdd" } }):as "layer",
    },
    where = kernel_can_run,
    replace = function(m)
      return like(m.layer) {
        m.x, m.w, m.bias,
        fused_ops = { "BiasAdd", m.root.op },
        leakyrelu_alpha = m.root.op == "LeakyRelu" and m.root.attr.alpha or nil,
      }
    end,
    exclusive = true,
    keeps_shapes = true,
  },

  graft.pass "warn_of_training" {
    keeps_shapes = true,
    run = function(graph)
      local fused = graph:nodes "_FusedConv2D"() or graph:nodes "_FusedMatMul"()
      if fused and graph:has_trait "variable" then
        graft.warn(fused, "a fused op has no gradient, so the model can serve but not train")
      end
    end,
  },
}
