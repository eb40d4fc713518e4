-- What older ops can do the work of newer ones, and which newer attributes only inform.

local older_ops = {}

-- No result depends on these.
older_ops.informing_attrs = {
  debug_name = true,
  metadata = true, -- A dataset's name.
  grad_a = true, -- This and the next three tell XLA which operand is a gradient.
  grad_b = true,
  grad_x = true,
  grad_y = true,
  sparse_gradient = true,
  is_files = true, -- Guides sharding.
  replicate_on_split = true,
  force_synchronous = true, -- This and the next choose threads.
  use_unbounded_threadpool = true,
}

---Whether an attribute only asks to check what TensorFlow checked when it built the graph. Python
---sets `validate_shape` on each assignment to a variable whose shape is fixed.
---@param node graft.Node
---@param name string
---@return boolean
function older_ops.repeats_a_check(node, name)
  local value = name == "validate_shape" and node.op == "AssignVariableOp" and node:input(2)
  local shape = value and value.shape
  return shape and math.min(0, table.unpack(shape)) == 0 or false
end

---@param node graft.Node
---@param first integer
---@return boolean
local function uses_no_output_from(node, first)
  for index = first, node.output_count - 1 do
    if #node:output(index):consumers() > 0 then
      return false
    end
  end
  return true
end

---Whether the inputs are known to agree in all but their last `ignored` sizes.
---@param node graft.Node
---@param ignored integer
---@return boolean
local function needs_no_broadcast(node, ignored)
  local first = node:input(1).shape
  for _, input in ipairs(node:inputs()) do
    local shape = input.shape
    if not first or not shape or #shape ~= #first then
      return false
    end
    for axis = 1, #shape - ignored do
      if shape[axis] < 0 or shape[axis] ~= first[axis] then
        return false
      end
    end
  end
  return true
end

---@param node graft.Node
---@return boolean
local function has_one_type(node)
  return node.attr.Ta == node.attr.Tout and node.attr.Tb == node.attr.Tout
end

---@class graft.OlderOp
---@field op string It takes the same inputs, and numbers its outputs in the same way.
---@field where? fun(node: graft.Node): boolean
---@field prepare? fun(node: graft.Node) Runs before the op changes.

---@type table<string, graft.OlderOp>
older_ops.by_name = {
  AddV2 = { op = "Add" },
  StatelessIf = { op = "If" },
  StatelessCase = { op = "Case" },
  StatelessWhile = { op = "While" },

  -- An Identity makes no copy, which matters only where a buffer may be overwritten.
  Snapshot = {
    op = "Identity",
    where = function(node)
      local graph = node.body.graph
      local reference = graph:nodes "VariableV2"() or graph:nodes "Variable"()
      return not (reference or graph:has_trait "in_place")
    end,
  },

  -- It only saves a copy while a checkpoint is written.
  DisableCopyOnRead = {
    op = "NoOp",
    prepare = function(node)
      node:set_inputs {}
    end,
  },

  BatchMatMulV3 = { op = "BatchMatMulV2", where = has_one_type },
  BatchMatMulV2 = {
    op = "BatchMatMul",
    where = function(node)
      return needs_no_broadcast(node, 2)
    end,
  },
  SelectV2 = {
    op = "Select",
    where = function(node)
      return needs_no_broadcast(node, 0)
    end,
  },

  FusedBatchNormV3 = {
    op = "FusedBatchNormV2",
    where = function(node)
      return #node.attr.data_format == 4 and uses_no_output_from(node, 5)
    end,
  },
  FusedBatchNormV2 = {
    op = "FusedBatchNorm",
    where = function(node)
      return node.attr.T == "float"
    end,
  },

  -- The older op also gives the algorithm, as a third output.
  StatelessRandomGetKeyCounter = { op = "StatelessRandomGetKeyCounterAlg" },

  -- Without byte offsets to start at.
  TFRecordDatasetV2 = {
    op = "TFRecordDataset",
    where = function(node)
      local offsets = node:input(4).shape
      return offsets ~= nil and offsets[1] == 0
    end,
    prepare = function(node)
      node:set_inputs { node:input(1), node:input(2), node:input(3) }
    end,
  },
}

return older_ops
