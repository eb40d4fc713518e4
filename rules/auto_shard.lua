-- Gives one worker its part of a tf.data pipeline. See docs/sharding.md.
local graft = require "graft"
local passes = graft.passes

-- The step for each policy. An attempt that declines is undone before the next one runs.
local policies = {
  AUTO = graft.first_of { passes.shard_by_file {}, passes.shard_by_data { fallback = true } },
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
      doc = "How many replicas a final rebatch divides each batch among, when sharding by data.",
    },
    policy = {
      type = "string",
      default = "AUTO",
      choices = { "AUTO", "FILE", "DATA", "HINT", "OFF" },
      doc = "AUTO shards by file where that is safe, and otherwise by data.",
    },
    seed = {
      type = "integer",
      default = 1,
      doc = "Seeds the unseeded shuffles that the workers must agree on. Give each the same.",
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
    })
    if not is_done then
      graft.decline(reason)
    end
  end,
}
