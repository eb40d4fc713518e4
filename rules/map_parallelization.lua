-- Makes tf.data maps parallel. See docs/tf-data.md.
local graft = require "graft"
local rule, op, like = graft.rule, graft.op, graft.like

local AUTOTUNE = -1

---@param hazards graft.DatasetHazards
local function parallel_map(hazards)
  -- map(f) = map(f, num_parallel_calls=AUTOTUNE, deterministic=True)
  return rule "parallel_map" {
    match = op.MapDataset { "dataset", graft.rest "captured", force_synchronous = false },
    where = function(m)
      local cause = hazards.effects[m.root] or hazards.running_ahead[m.root]
      if cause then
        return false, ("%s would run in another order"):format(cause)
      end
      return not m.root.body.is_function, "each dataset that the function makes would get threads"
    end,
    replace = function(m)
      local attr = m.root.attr
      return op.ParallelMapDatasetV2 {
        m.dataset, m.captured, AUTOTUNE,
        deterministic = "true",
        f = attr.f,
        metadata = attr.metadata,
        output_types = attr.output_types,
        output_shapes = attr.output_shapes,
        preserve_cardinality = attr.preserve_cardinality,
        use_inter_op_parallelism = attr.use_inter_op_parallelism,
      }
    end,
    keeps_shapes = true,
  }
end

return graft.pass "map_parallelization" {
  doc = "Lets TensorFlow run each tf.data map without side effects on several elements at once, "
    .. "in order.",
  run = function(graph)
    graph:run(parallel_map(graph:dataset_hazards()))
  end,
}
