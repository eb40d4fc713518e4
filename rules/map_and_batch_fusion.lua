-- Fuses a tf.data map with the batch after it. See docs/tf-data.md.
local graft = require "graft"
local rule, op, any_of, rest = graft.rule, graft.op, graft.any_of, graft.rest

local serial_map = op.MapDataset { "dataset", rest "captured", force_synchronous = false }
local parallel_map = any_of {
  op.ParallelMapDataset { "dataset", rest "captured", "calls" },
  op.ParallelMapDatasetV2 { "dataset", rest "captured", "calls", use_unbounded_threadpool = false },
}
local map = any_of { serial_map:as "map", parallel_map:as "map" }

local AUTOTUNE = -1

---@param calls graft.Value
---@return graft.Input
local function as_int64(calls)
  if calls.dtype == "int64" then
    return calls
  end
  return calls.constant and calls.constant:cast "int64" or op.Cast { calls, DstT = "int64" }
end

---@param hazards graft.DatasetHazards
local function map_and_batch(hazards)
  -- map(f, calls).batch(size) = map_and_batch(f, size, calls)
  return rule "map_and_batch" {
    match = any_of {
      op.BatchDataset { map, "size" },
      op.BatchDatasetV2 { map, "size", "drops_remainder" },
    },
    where = function(m)
      if hazards.random_access[m.root] then
        return false, "a global shuffle needs random access to it"
      end
      local cause = not m.calls and hazards.running_ahead[m.map]
      if cause then
        return false, ("%s would run in another order"):format(cause)
      end
      return not hazards.ignored_errors[m.root], "an ignored error would cost the whole batch"
    end,
    replace = function(m)
      -- TensorFlow would make a plain map parallel, but leaves a fused one as it is.
      local is_plain = not hazards.effects[m.map] and not m.map.body.is_function
      local calls = m.calls and as_int64(m.calls) or is_plain and AUTOTUNE or 1
      return op.MapAndBatchDataset {
        m.dataset, m.captured, m.size, calls, m.drops_remainder or false,
        f = m.map.attr.f,
        preserve_cardinality = m.map.attr.preserve_cardinality,
        output_types = m.root.attr.output_types,
        output_shapes = m.root.attr.output_shapes,
      }
    end,
    exclusive = true,
    keeps_shapes = true,
  }
end

return graft.pass "map_and_batch_fusion" {
  doc = "Fuses a tf.data map with the batch after it, so that each result goes straight into its "
    .. "batch.",
  run = function(graph)
    graph:run(map_and_batch(graph:dataset_hazards()))
  end,
}
