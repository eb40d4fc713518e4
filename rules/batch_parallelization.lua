-- Makes tf.data batching parallel. See docs/tf-data.md.
local graft = require "graft"
local rule, op = graft.rule, graft.op

local AUTOTUNE = -1

---@param hazards graft.DatasetHazards
local function parallel_batch(hazards)
  -- batch(size) = batch(size, num_parallel_calls=AUTOTUNE, deterministic=True)
  return rule "parallel_batch" {
    match = graft.any_of {
      op.BatchDataset { "dataset", "size" },
      op.BatchDatasetV2 { "dataset", "size", "drops_remainder" },
    },
    where = function(m)
      if hazards.random_access[m.root] then
        return false, "a global shuffle needs random access to it"
      end
      local cause = hazards.running_ahead[m.root]
      if cause then
        return false, ("%s would run in another order"):format(cause)
      end
      return not m.root.body.is_function, "each dataset that the function makes would get threads"
    end,
    replace = function(m)
      local attr = m.root.attr
      return op.ParallelBatchDataset {
        m.dataset, m.size, AUTOTUNE, m.drops_remainder or false,
        deterministic = "true",
        metadata = attr.metadata,
        output_types = attr.output_types,
        output_shapes = attr.output_shapes,
        parallel_copy = m.drops_remainder and attr.parallel_copy,
      }
    end,
    keeps_shapes = true,
  }
end

return graft.pass "batch_parallelization" {
  doc = "Lets TensorFlow assemble several batches of a tf.data pipeline at once, in order.",
  run = function(graph)
    graph:run(parallel_batch(graph:dataset_hazards()))
  end,
}
