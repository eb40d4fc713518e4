-- Removes the tf.data stages that do nothing. See docs/tf-data.md.
local graft = require "graft"
local rule, op, scalar, any_version = graft.rule, graft.op, graft.scalar, graft.any_version

local TRUE = graft.tensor(true)

---What the function's results are, before any Identity. None if it has anything else to do.
---@param body graft.Body
---@return graft.Node[]
local function sources(body)
  local found = {}
  if body.stateful or #body:control_results() > 0 then
    return found
  end
  for i, node in ipairs(body:results()) do
    local seen = {} -- A broken function may have a cycle, or lack an input.
    repeat
      seen[node] = true
      node = node:input(1) and node:input(1).node
      if not node or seen[node] or #node:control_inputs() > 0 then
        return {}
      end
    until node.op ~= "Identity"
    found[i] = node
  end
  return found
end

---How many of its first arguments the function gives back, if it does nothing else.
---@param body graft.Body
---@return integer | false
local function count_returned(body)
  local results, arguments = sources(body), body:arguments()
  for i, result in ipairs(results) do
    if result ~= arguments[i] then
      return false
    end
  end
  return #results > 0 and #results
end

---@param name string
---@param match graft.Pattern
---@param where? fun(m: graft.Match): any, string?
local function does_nothing(name, match, where)
  return rule(name) { match = match, where = where, replace = "dataset", keeps_shapes = true }
end

local others = graft.rest()
local map = graft.any_of { "MapDataset", "ParallelMapDataset", "ParallelMapDatasetV2" }

local function rules()
  local returned = {} -- By function, since many stages may share one.
  return {
    does_nothing("skip_none", op.SkipDataset { "dataset", scalar(0) }),
    does_nothing("repeat_once", op.RepeatDataset { "dataset", scalar(1) }),
    does_nothing("prefetch_none", op.PrefetchDataset { "dataset", scalar(0) }),
    does_nothing("only_shard", op.ShardDataset { "dataset", scalar(1), scalar(0) }),
    does_nothing("zip_of_one", op.ZipDataset { "dataset", N = 1 }),
    does_nothing("shuffle_of_one", any_version "ShuffleDataset" { "dataset", scalar(1), others }),

    -- take(-1)
    does_nothing("take_all", op.TakeDataset { "dataset", "count" }, function(m)
      local count = m.count.constant
      return count and count.size == 1 and count:item() < 0, "its count may not be negative"
    end),

    -- map(x -> x)
    does_nothing("identity_map", map { "dataset", others }, function(m)
      local body = m.root:callees()[1]
      if body and returned[body] == nil then
        returned[body] = count_returned(body)
      end
      local count = returned[body]
      return count and count + #m.root.attr.Targuments == #body:arguments(),
        "its function changes the element"
    end),

    -- filter(x -> true)
    does_nothing("filter_of_all", op.FilterDataset { "dataset", others }, function(m)
      local body = m.root:callees()[1]
      local verdict = body and sources(body)[1]
      return verdict and verdict.constant == TRUE, "its predicate may not hold"
    end),
  }
end

return graft.pass "noop_elimination" {
  doc = "Removes the tf.data stages that do nothing, such as an identity map or one shard of one.",
  run = function(graph)
    graft.check_pipeline(graph)
    graph:run(rules())
  end,
}
