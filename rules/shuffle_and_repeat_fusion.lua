-- Fuses a tf.data shuffle with the repeat after it. See docs/tf-data.md.
local graft = require "graft"
local rule, op = graft.rule, graft.op

local FOREVER = -1
local reshuffles = graft.capture "reshuffles"

---@param hazards graft.DatasetHazards
---@param finite boolean
local function fusions(hazards, finite)
  ---@param m graft.Match
  local function keeps_the_order(m)
    local constant = m.count.constant
    local count = constant and constant.size == 1 and constant:item()
    if not count or (count <= 0 and count ~= FOREVER) then
      return false, "the fused op needs a count that is positive, or -1"
    end
    local cause = hazards.running_ahead[m.root]
    if cause then
      return false, ("%s would run in another order"):format(cause)
    end
    local starts_again = hazards.restarted_shuffles[m.root] == m.root:input(1).node
    return count == FOREVER or (finite and not starts_again),
      "the fused op skips a seed when it ends, so its next start would give another order"
  end

  return {
    -- shuffle(size).repeat(count) = shuffle_and_repeat(size, count)
    rule "with_seeds" {
      match = op.RepeatDataset {
        op.ShuffleDataset {
          "dataset", "size", "seed", "seed2",
          reshuffle_each_iteration = reshuffles,
        },
        "count",
      },
      where = keeps_the_order,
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
      where = keeps_the_order,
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
      where = keeps_the_order,
      replace = op.ShuffleAndRepeatDatasetV2 { "dataset", "size", 0, 0, "count", "generator" },
      exclusive = true,
      absorbs_effects = true,
      keeps_shapes = true,
    },
  }
end

return graft.pass "shuffle_and_repeat_fusion" {
  doc = "Fuses a tf.data shuffle with the repeat after it, so that the buffer fills for the next "
    .. "epoch while this one ends.",
  params = {
    finite = {
      type = "boolean",
      default = true,
      doc = "Also fuse a repeat that ends. A second loop over it then gets another seeded order.",
    },
  },
  run = function(graph, params)
    graph:run(fusions(graph:dataset_hazards(), params.finite))
  end,
}
