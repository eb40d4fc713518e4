-- Warns of tf.data stages in a harmful order. See docs/tf-data.md.
local graft = require "graft"
local stages = require "support.stages"
local integer, search = stages.integer, stages.search

---@param ... string
---@return fun(stage: Stage): boolean?
local function is(...)
  local kinds = {}
  for _, kind in ipairs { ... } do
    kinds[kind] = true
  end
  return function(stage)
    return kinds[stage.kind]
  end
end

---@param stage Stage
local function shuffles(stage)
  return stage.facts.random and not stage.facts.source and stage.kind ~= "filter"
end

---@param stage Stage
local function reshuffles(stage)
  local node = stage.node
  return shuffles(stage)
    and not (node:has_attr "reshuffle_each_iteration" and not node.attr.reshuffle_each_iteration)
end

---@param stage Stage
local function is_unseeded(stage)
  return shuffles(stage) and integer(stage, "seed") == 0 and integer(stage, "seed2") == 0
end

---@param stage Stage
local function caches(stage)
  return stage.facts.stores
end

local repeats = is("repeat", "shuffle_and_repeat")

---A batch of a window, which has no stage above it, is one record.
---@param stage Stage
local function batches(stage)
  return (stage.kind == "batch" or stage.kind == "map_and_batch") and #stage.above > 0
end

-- Each of these finds the nearest such stage. A third argument names the stages that hide it.
local shuffle_above = search("above", shuffles)
local unseeded_above = search("above", is_unseeded)
local reshuffle_above = search("above", reshuffles, caches)
local reshuffle_in_epoch = search("above", function(stage)
  return reshuffles(stage) and not repeats(stage)
end, is("cache", "repeat", "shuffle_and_repeat"))
local record_shuffle_above = search("sources", shuffles)
local reshuffle_below = search("below", reshuffles, batches)
local batch_above = search("sources", batches, is "unbatch")
local regrouping_below = search("below", function(stage)
  return batches(stage) or stage.kind == "unbatch"
end)
local zip_below = search("below", is "zip", is "directed_interleave")
local draw_above = search("above", function(stage)
  return stages.draws(stage) or stage.kind == "random" and zip_below(stage)
end, caches)

---Equal for shuffles that give the same order.
---@param shuffle Stage?
local function order_of(shuffle)
  if not shuffle or is_unseeded(shuffle) then
    return shuffle or "unshuffled"
  end
  local seed, seed2 = integer(shuffle, "seed"), integer(shuffle, "seed2")
  return ("%s %s %s %s"):format(seed, seed2, integer(shuffle, "buffer_size"), reshuffles(shuffle))
end

---@class Lint
---@field name string
---@field at fun(stage: Stage): any
---@field cause fun(stage: Stage, input: Stage): Stage | false | nil The other stage in the mistake.
---@field text string What goes wrong and how to mend it, with a %s for the cause.

---@type Lint[]
local LINTS = {
  {
    name = "cache_after_random",
    at = caches,
    cause = function(_, input)
      return draw_above(input)
    end,
    text = "every epoch replays what %s drew in the first; put the cache above that stage",
  },
  {
    name = "cache_after_shuffle",
    at = caches,
    cause = function(cache, input)
      local is_mended = reshuffle_below(cache)
        and not (batch_above(input) and record_shuffle_above(input))
      return not is_mended and reshuffle_above(input)
    end,
    text = "every epoch replays the order that %s gave the first; shuffle after the cache",
  },
  {
    name = "cache_after_endless_repeat",
    at = caches,
    cause = function(_, input)
      return input.endless
    end,
    text = "%s never ends, so the cache grows and is never read; repeat after the cache",
  },
  {
    name = "shuffle_after_batch",
    at = shuffles,
    cause = function(shuffle, input)
      local batch = not regrouping_below(shuffle) and batch_above(input)
      return batch and not record_shuffle_above(batch) and batch
    end,
    text = "the same records share a batch of %s in every epoch; shuffle before the batch",
  },
  {
    name = "split_after_reshuffle",
    at = is("take", "skip"),
    cause = function(split, input)
      local count = integer(split, "count") or 1
      local keeps_all = count <= 0 or count >= (input.count or math.huge)
      return not keeps_all and reshuffle_in_epoch(input)
    end,
    text = "%s puts other records on each side in every epoch, so validation records are trained "
      .. "on; split first, or shuffle with a seed and reshuffle_each_iteration=False",
  },
  {
    name = "shard_after_unseeded_shuffle",
    at = is "shard",
    cause = function(shard, input)
      return integer(shard, "num_shards") ~= 1 and unseeded_above(input)
    end,
    text = "%s gives each worker another order, so records are lost and read twice; shard first",
  },
  {
    name = "zip_of_shuffles",
    at = is "zip",
    cause = function(zip)
      local first ---@type Stage?
      for _, input in ipairs(zip.above) do
        -- An index or a seed belongs to no record, and nor does a dataset of another length.
        if input.kind ~= "range" and input.kind ~= "random" then
          first = first or input
          local ours, theirs = shuffle_above(first), shuffle_above(input)
          local are_pairs = first.count == input.count and (first.count or ours and theirs)
          if are_pairs and order_of(ours) ~= order_of(theirs) then
            return theirs or ours
          end
        end
      end
    end,
    text = "%s reorders one input alone, so the pairs no longer belong together; zip, then shuffle",
  },
  {
    name = "small_shuffle_buffer",
    at = shuffles,
    cause = function(shuffle, input)
      local size = integer(shuffle, "buffer_size") or 0
      return size > 0 and 100 * size < (input.count or 0) and not shuffle_above(input) and input
    end,
    text = "the buffer holds under a hundredth of what %s gives, so the order hardly changes; "
      .. "enlarge it, or shuffle indices or file names before loading the records",
  },
}

return graft.pass "lint_pipeline" {
  doc = "Warns of tf.data stages in a harmful order, and says how to reorder them.",
  run = function(graph)
    graft.check_pipeline(graph)
    for _, stage in ipairs(stages.of(graph)) do
      for _, lint in ipairs(LINTS) do
        local cause = stage.above[1] and lint.at(stage) and lint.cause(stage, stage.above[1])
        if cause then
          local label = ("'%s' (%s)"):format(cause.node.name, cause.node.op)
          graft.warn(stage.node, lint.name .. ": " .. lint.text:format(label))
        end
      end
    end
  end,
}
