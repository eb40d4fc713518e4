-- Small tf.data pipelines for specs, as in pipelines.graph "range():map(negate):take(3)".
local graft = require "graft"
local testing = require "graft.testing"
local op = graft.op

local pipelines = {}

local NUMBERS = { output_types = { "int64" }, output_shapes = { {} } }

-- A dataset to build on. Any op can follow it, as in :add("SkipDataset", { 1 }).
local Dataset = {}
Dataset.__index = Dataset

local function stage(scope, name, fields)
  for key, value in pairs(NUMBERS) do
    fields[key] = fields[key] or value
  end
  return setmetatable({ scope = scope, term = op[name](fields) }, Dataset)
end

function Dataset:add(name, fields)
  table.insert(fields, 1, self.term)
  return stage(self.scope, name, fields)
end

-- Builds it now, so that several stages can take it.
function Dataset:named(name)
  self.scope[name] = self.term
  self.term = self.scope[name]
  return self
end

function Dataset:map(f, calls, deterministic)
  if not calls then
    return self:add("MapDataset", { f = f })
  end
  return self:add("ParallelMapDatasetV2", { calls, f = f, deterministic = deterministic })
end

function Dataset:filter(predicate)
  return self:add("FilterDataset", { predicate = predicate })
end

function Dataset:flat_map(f)
  return self:add("FlatMapDataset", { f = f })
end

function Dataset:batch(size)
  return self:add("BatchDatasetV2", { size, false, output_shapes = { { -1 } } })
end

function Dataset:shuffle(seed)
  return self:add("ShuffleDataset", { 9, seed or 0, 0 })
end

function Dataset:zip(other)
  return self:add("ZipDataset", { other.term })
end

function Dataset:concatenate(other)
  return self:add("ConcatenateDataset", { other.term })
end

for method, name in pairs {
  take = "TakeDataset",
  skip = "SkipDataset",
  repeats = "RepeatDataset",
  prefetch = "PrefetchDataset",
  shard = "ShardDataset",
  ignore_errors = "IgnoreErrorsDataset",
} do
  Dataset[method] = function(self, ...)
    return self:add(name, { ... })
  end
end

local FUNCTIONS = [[
  same = func({ "int64" }, function(x) return Identity { x } end)
  negate = func({ "int64" }, function(x) return Neg { x } end)
  square = func({ "int64" }, function(x) return Square { x } end)
  positive = func({ "int64" }, function(x) return Greater { x, 0 } end)
  small = func({ "int64" }, function(x) return Less { x, 9 } end)
  noisy = func({ "int64" }, function(x)
    return AddV2 { Square { x }, RandomUniformInt { Shape { x }, scalar(0, "int64"), 9, seed = 1 } }
  end)
  stateful = func({ "int64" }, function(x)
    local variable = VarHandleOp { dtype = "int64", shape = {} }
    return AddV2 { x, ReadVariableOp { variable, dtype = "int64" } }
  end)
  read = func({ "string" }, function(name) return TextLineDataset { name, scalar "", 0 } end)
]]

-- `text` gives the pipeline's last dataset. `prelude` may add functions and named stages.
function pipelines.graph(text, prelude)
  return testing.graph(function(scope)
    local words = setmetatable({}, { __index = scope, __newindex = scope })
    rawset(words, "range", function(count)
      return stage(scope, "RangeDataset", { 0, count or 30, 1 })
    end)
    rawset(words, "slices", function(rows)
      local list = op.TensorSliceDataset { graft.constant(rows), output_shapes = { {} } }
      return setmetatable({ scope = scope, term = list }, Dataset)
    end)
    rawset(words, "files", function(count)
      local names = {}
      for i = 1, count do
        names[i] = "file" .. i
      end
      return words.slices(names)
    end)
    local code = ("%s %s return %s"):format(FUNCTIONS, prelude or "", text)
    local last = assert(load(code, "=the pipeline", "t", words))()
    scope.dataset = op._Retval { last.term, index = 0 }
  end)
end

-- The stages from the source to the end, along first inputs, as in "Range Map Batch".
function pipelines.stages(graph)
  local found, value = {}, graph:pipeline_end()
  while value and graft.dataset_facts(value) do
    table.insert(found, 1, value.node.op:match "^(.-)Dataset")
    value = value.node:input(1)
  end
  return table.concat(found, " ")
end

-- Gives the stages after the step, the graph, and what the step said, by severity.
function pipelines.run(step, text, params, prelude)
  local graph, diagnostics = testing.run(step, pipelines.graph(text, prelude), params)
  local said = { note = "", warning = "", fact = "" }
  for _, diagnostic in ipairs(diagnostics) do
    said[diagnostic.severity] = said[diagnostic.severity] .. diagnostic.text .. "\n"
  end
  return pipelines.stages(graph), graph, said
end

-- The only node with this op in the main graph.
function pipelines.only(graph, name)
  local next_node = graph.main:nodes(name)
  local node = assert(next_node(), "there is no " .. name)
  assert(not next_node(), "there are several of " .. name)
  return node
end

-- The ops of a function but for constants, in order of name.
function pipelines.ops(body)
  local found = {}
  for node in body:nodes() do
    found[#found + 1] = node.op ~= "Const" and node.op or nil
  end
  table.sort(found)
  return table.concat(found, " ")
end

return pipelines
