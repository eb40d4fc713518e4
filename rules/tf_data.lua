-- The tf.data optimizations, in order. Copy this file to make a list of your own.
-- See docs/tf-data.md.
local graft = require "graft"
local passes = graft.passes

return {
  doc = "Runs the tf.data optimizations that keep a pipeline's elements and their order.",
  graft.check_pipeline,

  passes.noop_elimination, -- First, since a stage that does nothing keeps its neighbours apart.
  passes.shuffle_and_repeat_fusion { finite = false }, -- A second loop keeps its seeded order.
  passes.map_vectorization { max_size = 4096 }, -- Larger tensors gain little from it.
  passes.map_fusion { mix_effects = false }, -- A random map would keep its neighbours serial.
  passes.filter_fusion,
  passes.map_parallelization,
  passes.map_and_filter_fusion, -- After that, so that the predicate runs in parallel too.
  passes.map_and_batch_fusion,
  -- passes.batch_parallelization, -- Pays only for large elements, and slows small ones down.
  -- passes.make_sloppy, -- Gives up the order, for speed.
  passes.inject_prefetch,
  -- passes.slack { slack_period = 1 }, -- Needs a prefetch at the end.
}
