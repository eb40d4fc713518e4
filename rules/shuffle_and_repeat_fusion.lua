-- Fuses a tf.data shuffle with the repeat after it. See docs/tf-data.md.
local graft = require "graft"
local rule, op = graft.rule, graft.op

local reshuffles = graft.capture "reshuffles"

---@param m graft.Match
local function count_fits(m)
  local count = m.count.constant
  local fits = count and count.size == 1 and (count:item() > 0 or count:item() == -1)
  return fits, "the fused op needs a count that is positive, or -1"
end

return {
  doc = "Fuses a tf.data shuffle with the repeat after it, so that the buffer fills for the next "
    .. "epoch while this one ends.",
  graft.check_pipeline,

  -- shuffle(size).repeat(count) = shuffle_and_repeat(size, count)
  rule "with_seeds" {
    match = op.RepeatDataset {
      op.ShuffleDataset {
        "dataset", "size", "seed", "seed2",
        reshuffle_each_iteration = reshuffles,
      },
      "count",
    },
    where = count_fits,
    replace = op.ShuffleAndRepeatDataset {
      "dataset", "size", "seed", "seed2", "count",
      reshuffle_each_iteration = reshuffles,
    },
    exclusive = true,
    keeps_shapes = true,
  },

  -- The same for the shuffle of TensorFlow 2, which has a seed generator too.
  rule "with_generator" {
    match = op.RepeatDataset {
      op.ShuffleDatasetV3 {
        "dataset", "size", "seed", "seed2", "generator",
        reshuffle_each_iteration = reshuffles,
      },
      "count",
    },
    where = count_fits,
    replace = op.ShuffleAndRepeatDatasetV2 {
      "dataset", "size", "seed", "seed2", "count", "generator",
      reshuffle_each_iteration = reshuffles,
    },
    exclusive = true,
    absorbs_effects = true,
    keeps_shapes = true,
  },

  -- The same for the shuffle of TensorFlow 2.1, which has only the generator.
  rule "without_seeds" {
    match = op.RepeatDataset { op.ShuffleDatasetV2 { "dataset", "size", "generator" }, "count" },
    where = count_fits,
    replace = op.ShuffleAndRepeatDatasetV2 { "dataset", "size", 0, 0, "count", "generator" },
    exclusive = true,
    absorbs_effects = true,
    keeps_shapes = true,
  },
}
