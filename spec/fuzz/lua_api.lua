-- Reads the fuzzer's bytes as calls of the Lua API. Each result joins a pool from which later calls
-- take their arguments, so removed nodes and undone functions get used too.
local graft = require "graft"

local function words(text)
  local all = {}
  for word in text:gmatch "%S+" do
    all[#all + 1] = word
  end
  return all
end

local MEMBERS = words [[
  add insert_after node value nodes sorted_nodes unique_name replace replace_uses move_uses
  move_control_uses remove remove_unused set_order copy_in run bodies functions body add_function
  clone_function remove_function keep release kept_nodes signatures expose arguments results
  control_results add_argument add_result add_control_result remove_port input inputs output outputs
  control_inputs consumers control_consumers callees in_scope has_attr set_input set_inputs wait_for
  add_control_input remove_control_input copy_control_inputs name op device attr dtype shape index
  constant main stateful as named on where item values to_table cast reshape transpose sum
]]

local STRINGS = words [[
  x y T N f dtype value shape axis _class _note output_types Targuments float int32 int64 string
  variant Const Identity Neg Mul AddN Switch Merge NoOp Placeholder PartitionedCall MapDataset
  Unknown dataset Const/_2:0 ^x loc:@dataset /cpu:0 match replace where report insert_after params
  type run default name attr inputs outputs attrs x:T T:type list(int)
  merge_duplicates fold_constants
]]

local PLAIN = { 0, 1, 2, -1, 0.5, 1 << 31, math.maxinteger, 0 / 0, true, false, "", "\0\xff" }

local FUNCTIONS = {}
for name in pairs(graft) do
  FUNCTIONS[#FUNCTIONS + 1] = type(graft[name]) == "function" and name or nil
end
table.sort(FUNCTIONS)

local Driver = {}
Driver.__index = Driver

function Driver:byte()
  self.at = self.at + 1
  return self.calls:byte(self.at) or 0
end

function Driver:pick(items)
  return items[self:byte() % #items + 1]
end

-- Small bytes reach the newest results.
function Driver:pooled()
  return self.pool[#self.pool - self:byte() % #self.pool]
end

function Driver:table(depth)
  local made = {}
  for _ = 1, depth < 3 and self:byte() % 4 or 0 do
    local key = self:byte() % 2 == 0 and #made + 1 or self:pick(STRINGS)
    made[key] = self:argument(depth + 1)
  end
  return made
end

function Driver:argument(depth)
  local kind = self:byte() % 8
  if kind < 3 then
    return self:pooled()
  elseif kind == 3 then
    return self.graph
  elseif kind == 4 then
    return self:pick(STRINGS)
  elseif kind == 5 then
    return self:pick(PLAIN)
  elseif kind == 6 then
    return self:table(depth)
  end
  -- As a step or a rule's callback, it makes calls of its own.
  return function()
    self:call()
    return self:pooled()
  end
end

function Driver:arguments()
  local all = {}
  for i = 1, self:byte() % 4 do
    all[i] = self:argument(0)
  end
  return table.unpack(all)
end

local ACTIONS = {
  function(self) return self.graph[self:pick(MEMBERS)](self.graph, self:arguments()) end,
  function(self) return graft[self:pick(FUNCTIONS)](self:arguments()) end,
  function(self) return graft.op[self:pick(STRINGS)](self:table(0)) end,
  function(self) return self:pooled()[self:pick(MEMBERS)] end,
  function(self) return self:pooled()(self:arguments()) end,
  function(self) return tostring(self:pooled()), self:pooled() * self:argument(0) end,
  function(self) return self:pooled().attr[self:pick(STRINGS)] end,
  function(self) return table.unpack(self:pooled(), 1, 4) end,
  function(self) self:pooled()[self:pick(MEMBERS)] = self:argument(0) end,
  function(self) self:pooled().attr[self:pick(STRINGS)] = self:argument(0) end,
  function(self)
    local subject = self:pooled()
    return subject[self:pick(MEMBERS)](subject, self:arguments())
  end,
  function(self)
    local options = { match = self:pooled(), replace = self:argument(0) }
    return self.graph:run(graft.rule "fuzzed"(options))
  end,
  function(self)
    return self.graph:run(function()
      for _ = 0, self:byte() % 4 do
        self:call()
      end
      graft.decline()
    end)
  end,
}

function Driver:call()
  if self.at >= #self.calls then
    return
  end
  local results = table.pack(pcall(self:pick(ACTIONS), self))
  for i = 2, results[1] and results.n or 0 do
    self.pool[#self.pool + 1] = results[i]
  end
end

return graft.pass "calls" {
  params = { calls = { type = "file" } },
  run = function(graph, params)
    local pool = graph:bodies()
    for node in graph:nodes() do
      pool[#pool + 1] = node
    end
    local driver = setmetatable({ graph = graph, pool = pool, at = 0 }, Driver)
    driver.calls = params.calls
    while driver.at < #driver.calls do
      driver:call()
    end
  end,
}
