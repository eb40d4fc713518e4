-- A tf.data pipeline as a graph of stages, with the calls and functions between them seen through.
local graft = require "graft"

local stages = {}

---One dataset op, as one call reaches it.
---@class Stage
---@field node graft.Node
---@field kind string
---@field facts graft.DatasetFacts
---@field above Stage[] The stages that it reads, and those that its function makes.
---@field sources Stage[] Those among them whose elements it gives.
---@field below Stage[]
---@field count number? How many elements it has, leaving repeats aside.
---@field endless Stage? The repeat that keeps it from ending.

---@param node graft.Node
---@param name string
---@return boolean
local function has_input(node, name)
  for _, input in ipairs(graft.definition(node).inputs) do
    if input.name == name then
      return true
    end
  end
  return false
end

---@param stage Stage
---@param input string
---@return integer? # nil unless the stage has that input, and it is a constant.
function stages.integer(stage, input)
  local constant = has_input(stage.node, input) and stage.node:input(input).constant
  return constant and constant.size == 1 and math.tointeger(constant:item()) or nil
end

local integer = stages.integer

---@param stage Stage
---@return number?
local function source_count(stage)
  if stage.kind == "tensor_slice" then
    local rows = (stage.node:input(1).shape or {})[1]
    return rows and rows >= 0 and rows or nil
  elseif stage.kind == "range" then
    local start, stop = integer(stage, "start"), integer(stage, "stop")
    local step = integer(stage, "step")
    return start and stop and step and step ~= 0 and (stop + 0.0 - start) / step or nil
  end
end

---@param stage Stage
---@return number?
local function count_of(stage)
  local kind, count = stage.kind, stage.above[1] and stage.above[1].count
  local limit = integer(stage, "count") or -1
  if kind == "assert_cardinality" then
    return integer(stage, "cardinality")
  elseif not count or stage.facts.expands then
    return source_count(stage)
  elseif kind == "take" then
    return limit < 0 and count or math.min(count, limit)
  elseif kind == "skip" then
    return count - limit
  elseif kind == "zip" or kind == "concatenate" then
    for i = 2, #stage.above do
      local other = stage.above[i].count
      count = count and other and (kind == "zip" and math.min(count, other) or count + other)
    end
    return count
  elseif stage.facts.elementwise then
    return kind ~= "filter" and kind ~= "unbatch" and count or nil
  end
  local parts = integer(stage, "batch_size") or integer(stage, "num_shards")
  return parts and count / parts
end

---@param stage Stage
---@return Stage?
local function endless_repeat(stage)
  local kind, count = stage.kind, integer(stage, "count") or 0
  if (kind == "repeat" or kind == "shuffle_and_repeat") and count < 0 then
    return stage
  elseif kind == "take_while" or kind == "take" and count >= 0 then
    return nil
  end
  -- These end with their shortest input. The first input of a sampling only makes its choices.
  local needs_all, found = kind == "zip" or kind == "directed_interleave", nil
  for i = kind == "directed_interleave" and 2 or 1, #stage.above do
    found = found or stage.above[i].endless
    if needs_all and not stage.above[i].endless then
      return nil
    end
  end
  return found
end

---@param node graft.Node
---@param inputs Stage[]
---@param made Stage[]
---@return Stage
local function new_stage(node, inputs, made)
  local facts = assert(graft.dataset_facts(node))
  local above = table.move(made, 1, #made, #inputs + 1, { table.unpack(inputs) })
  local stage = { node = node, kind = graft.stage_kind(node), facts = facts, above = above }
  stage.sources, stage.below = #made > 0 and made or inputs, {}
  stage.count, stage.endless = count_of(stage), endless_repeat(stage)
  for _, input in ipairs(above) do
    table.insert(input.below, stage)
  end
  return stage
end

---Adds a body's stages to `found`.
---@param body graft.Body
---@param operands (Stage | false)[] For its last arguments.
---@param found Stage[]
---@param is_running table<graft.Body, boolean>
---@return (Stage | false)[] # For its results.
local function walk(body, operands, found, is_running)
  local stage_of = {} ---@type table<graft.Value, Stage | false>

  ---@param values graft.Value[]
  local function stages_of(values)
    local list = {}
    for i, value in ipairs(values) do
      list[i] = stage_of[value] or false
    end
    return list
  end

  ---@param node graft.Node
  local function visit(node)
    local inputs, kind = stages_of(node:inputs()), graft.stage_kind(node)
    local captured = kind and node:has_attr "Targuments" and #node.attr.Targuments
    local given = captured and { table.unpack(inputs, 2, captured + 1) } or inputs
    local outputs, made, read = node:has_trait "forwards" and inputs or {}, {}, {}
    for _, callee in ipairs(node:callees()) do
      outputs = is_running[callee] and {} or walk(callee, given, found, is_running)
      made[#made + 1] = outputs[1] or nil
    end
    if kind then
      for i = 1, captured and 1 or #inputs do
        read[#read + 1] = inputs[i] or nil
      end
      outputs = { new_stage(node, read, made) }
      found[#found + 1] = outputs[1]
    end
    for i = 1, math.min(#outputs, node.output_count or 0) do
      stage_of[node:output(i - 1)] = outputs[i]
    end
  end

  is_running[body] = true
  local arguments, results = body:arguments(), {}
  for i, argument in ipairs(arguments) do
    stage_of[argument:output(0)] = operands[#operands - #arguments + i]
  end
  for _, node in ipairs(body:sorted_nodes()) do
    visit(node)
  end
  for i, result in ipairs(body:results()) do
    results[i] = result:input(1)
  end
  is_running[body] = nil
  return stages_of(results)
end

---@param graph graft.Graph
---@return Stage[] # Each comes after those above it.
function stages.of(graph)
  local found = {}
  walk(graph.main, {}, found, {})
  return found
end

---A function that gives the nearest stage that is `wanted`, from a stage on and along its links.
---@param links "above" | "sources" | "below"
---@param wanted fun(stage: Stage): any
---@param is_barrier? fun(stage: Stage): any Whether the search ends at this stage.
---@return fun(stage: Stage?): Stage?
function stages.search(links, wanted, is_barrier)
  local known = setmetatable({}, { __mode = "k" })
  local function nearest(stage)
    if stage and known[stage] == nil then
      known[stage] = wanted(stage) and stage or false
      local goes_on = not known[stage] and not (is_barrier and is_barrier(stage))
      for _, linked in ipairs(goes_on and stage[links] or {}) do
        known[stage] = known[stage] or nearest(linked) or false
      end
    end
    return stage and known[stage] or nil
  end
  return nearest
end

---Whether the stage's function draws other numbers in each epoch.
---@param stage Stage
---@return boolean
function stages.draws(stage)
  local pending, seen, takes_seed, writes = stage.node:callees(), {}, false, false
  for _, body in ipairs(pending) do
    for node in body:nodes() do
      local effect = not graft.stage_kind(node) and node.effect
      if effect == "random" or effect == "advances_generator" then
        return true
      end
      -- Keras keeps its seed in a variable, which it advances for each stateless op.
      takes_seed = takes_seed or effect == "pure" and has_input(node, "seed")
      writes = writes or node:has_trait "writes_variable"
      for _, callee in ipairs(node:callees()) do
        pending[#pending + 1], seen[callee] = not seen[callee] and callee or nil, true
      end
    end
  end
  return takes_seed and writes
end

return stages
