-- Gives one worker its part of a tf.data pipeline. See docs/sharding.md.
local graft = require "graft"
local passes = graft.passes

-- The step for each policy. The fallback deals out whole files too, wherever it can.
local policies = {
  AUTO = passes.shard_by_data { fallback = true },
  FILE = passes.shard_by_file { force = true },
  DATA = passes.shard_by_data {},
  HINT = passes.shard_by_hint {},
}

return graft.pass "auto_shard" {
  doc = "Gives one worker its part of a tf.data pipeline. Under the AUTO policy, the workers "
    .. "together get each record as often as the whole pipeline gives it.",
  params = {
    num_workers = { type = "integer", minimum = 1, doc = "How many workers share the pipeline." },
    index = {
      type = "integer",
      minimum = 0,
      below = "num_workers",
      doc = "Which worker this is, from 0.",
    },
    num_replicas = {
      type = "integer",
      default = 1,
      minimum = 0,
      doc = "How many replicas a final rebatch divides each batch among, under policy DATA.",
    },
    policy = {
      type = "string",
      default = "AUTO",
      choices = { "AUTO", "FILE", "DATA", "HINT", "OFF" },
      doc = "AUTO trusts no order. The others are as in TensorFlow.",
    },
    seed = {
      type = "integer",
      optional = true,
      doc = "Pins the shuffles that the workers must agree on. Give each worker the same.",
    },
    same_order = {
      type = "boolean",
      default = false,
      doc = "States that all workers have their arrays, files and fixed shuffles in one order.",
    },
    batch_divisor = {
      type = "integer",
      default = 1,
      minimum = 1,
      doc = "Divides the size of the final batches, where that changes no record.",
    },
  },
  run = function(graph, params)
    if params.policy == "OFF" then
      return graft.note "policy OFF: every worker gets the whole pipeline"
    end
    local is_done, reason = graph:run(policies[params.policy], {
      num_workers = params.num_workers,
      index = params.index,
      num_replicas = params.num_replicas,
      seed = params.seed,
      same_order = params.same_order,
      batch_divisor = params.batch_divisor,
    })
    if not is_done then
      graft.decline(reason)
    end
  end,
}
