-- Removes the tf.data stages that do nothing. See docs/tf-data.md.
local graft = require "graft"
local rule, op, scalar, any_version = graft.rule, graft.op, graft.scalar, graft.any_version

---What a value is, before any Identity that only forwards it.
---@param value graft.Value
---@return graft.Value
local function origin(value)
  while value.node.op == "Identity" and #value.node:control_inputs() == 0 do
    value = value.node:input(1)
  end
  return value
end

---The function's results, or none if it may do more than compute them.
---@param body? graft.Body
---@return graft.Value[]
local function pure_results(body)
  local values = {}
  if body and #body:control_results() == 0 then
    for i, result in ipairs(body:results()) do
      values[i] = origin(result:input(1))
    end
  end
  return values
end

---Whether the values are the parts of the element that the stage gives its function.
---@param values graft.Value[]
---@param stage graft.Node
---@param body graft.Body
local function is_element(values, stage, body)
  local arguments = body:arguments()
  for i, value in ipairs(values) do
    if origin(value).node ~= arguments[i] then
      return false
    end
  end
  return #values == #arguments - #stage.attr.Targuments and not body.stateful
end

---@param name string
---@param match graft.Pattern
---@param where? fun(m: graft.Match): any, string?
local function does_nothing(name, match, where)
  return rule(name) { match = match, where = where, replace = "dataset", keeps_shapes = true }
end

local TRUE = graft.tensor(true)
local others = graft.rest()
local maps = graft.any_of { "MapDataset", "ParallelMapDataset", "ParallelMapDatasetV2" }

return {
  doc = "Removes the tf.data stages that do nothing, such as an identity map or one shard of one.",
  graft.check_pipeline,

  does_nothing("skip_none", op.SkipDataset { "dataset", scalar(0) }),
  does_nothing("repeat_once", op.RepeatDataset { "dataset", scalar(1) }),
  does_nothing("prefetch_none", op.PrefetchDataset { "dataset", scalar(0) }),
  does_nothing("only_shard", op.ShardDataset { "dataset", scalar(1), scalar(0) }),
  does_nothing("zip_of_one", op.ZipDataset { "dataset", N = 1 }),
  does_nothing("shuffle_of_one", any_version "ShuffleDataset" { "dataset", scalar(1), others }),

  -- take(-1)
  does_nothing("take_all", op.TakeDataset { "dataset", graft.constant():as "count" }, function(m)
    local count = m.count.constant
    return count.size == 1 and count:item() < 0, "its count is not negative"
  end),

  -- map(x -> x)
  does_nothing("identity_map", maps { "dataset", others }, function(m)
    local body = m.root:callees()[1]
    return body and is_element(pure_results(body), m.root, body), "its function does something"
  end),

  -- filter(x -> true)
  does_nothing("filter_of_all", op.FilterDataset { "dataset", others }, function(m)
    local body = m.root:callees()[1]
    local verdict = pure_results(body)[1]
    local holds = verdict and verdict.constant == TRUE and #verdict.node:control_inputs() == 0
    return holds and not body.stateful, "its predicate may fail"
  end),
}
