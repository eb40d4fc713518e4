-- Reads the fuzzer's bytes as calls of the Lua API. Each result joins a pool from which later calls
-- take their arguments, so removed nodes and undone functions get used too. Most arguments are of
-- the kind that the call wants, since the rest get no further than its first check.
local graft = require "graft"

local function words(text)
  local all = {}
  for word in text:gmatch "%S+" do
    all[#all + 1] = word
  end
  return all
end

-- Each is a receiver, a member and its arguments, with a letter for each kind: see MAKERS.
local CALLS = words [[
  g:add:p b:add:p g:add:pn g:insert_after:vp g:node:s b:value:s g:nodes:o b:sorted_nodes:
  b:unique_name:s g:replace:nv g:replace:nl g:replace_uses:vv g:move_uses:vv g:move_control_uses:nn
  g:remove:n g:remove:l g:remove_unused:n b:set_order:l b:copy_in:bl g:run:f g:run:r g:run:r
  g:functions: g:add_function:s g:clone_function:bs g:remove_function:b g:keep:v g:release:n
  g:kept_nodes: g:signatures: g:expose:vss g:pipeline_end: g:compose_functions:bb
  g:split_function:bl b:arguments: b:results: b:control_results: b:add_argument:sd b:add_result:sv
  b:remove_port:n b:add_control_result:n n:input:i n:inputs: n:output:i n:outputs: n:control_inputs:
  v:consumers: n:control_consumers: n:callees: n:in_scope:s n:has_attr:a n:set_input:iv
  n:set_inputs:l n:wait_for:v n:add_control_input:n n:remove_control_input:n
  n:copy_control_inputs:n p:as:s p:output:i p:named:s p:on:s p:where:f p:dtype:d p:shape:t
  t:item: t:values: t:to_table: t:cast:d t:reshape:t t:transpose: t:sum: t:maximum:t
  m:scalar:id m:constant:?d m:tensor:?d m:like:n m:rest:s m:optional:p m:any_of:? m:compute:o?
  m:sequence:? m:fixpoint:? m:first_of:? m:warn:ns m:fact:s? m:attr:?? m:definition:n
  m:declare_op:s? m:declare_dataset:o?
]]
local FIELDS = words "name op device attr body dtype shape index constant sole_consumer stateful"
local OPS = words [[
  Const Identity IdentityN Neg Mul AddN Pack Unpack Cast Reshape Switch Merge Enter NextIteration
  NoOp Placeholder PartitionedCall MapDataset _Arg _Retval
]]
local ATTRS = words "T N f Tout dtype DstT num value shape output_types _class _output_shapes _note"
local DTYPES = words "float int32 int64 half bool string variant complex64"
local STRINGS = words "x y a/b dataset Const/_2:0 ^x loc:@dataset /cpu:0 x:T T:type inputs name"
local PLAIN = { 0, 1, 2, -1, 0.5, 1 << 31, math.maxinteger, 0 / 0, true, false, "", "\0\xff" }

local graph, calls, at, pools
local make, call

local function byte()
  at = at + 1
  return calls:byte(at) or 0
end

-- Small bytes reach the newest items.
local function pick(items)
  return items[#items - byte() % math.max(#items, 1)]
end

local function list(kind)
  local items = {}
  for i = 1, byte() % 4 do
    items[i] = make(kind)
  end
  return items
end

local function fields()
  local made = list(pick { "v", "v", "p", "s" })
  for _ = 2, byte() % 4 do
    made[pick(ATTRS)] = make "?"
  end
  return made
end

local function pattern()
  return byte() % 4 == 1 and pick(pools.pattern) or graft.op[pick(OPS)](fields())
end

local function rule()
  local options = { match = make "p", [pick { "replace", "insert_after" }] = make "?" }
  return graft.rule "fuzzed"(options)
end

local function callback()
  return function()
    for _ = 0, byte() % 4 do
      call()
    end
    return byte() % 4 == 1 and graft.decline() or make "v"
  end
end

local MAKERS = {
  a = function() return pick(ATTRS) end,
  b = function() return pick(pools.body) end,
  d = function() return pick(DTYPES) end,
  f = callback,
  g = function() return graph end,
  i = function() return pick(PLAIN) end,
  l = function() return list "v" end,
  m = function() return graft end,
  n = function() return pick(pools.node) end,
  o = function() return pick(OPS) end,
  p = pattern,
  r = rule,
  s = function() return pick(STRINGS) end,
  t = function() return pick(pools.tensor) or list "i" end,
  v = function() return pick(byte() % 4 == 1 and pools.value or pools.node) end,
  x = function() return pick(pools.all) end,
  y = function() return list "?" end,
  z = fields,
}
local KINDS = words "a b d d f g i i l n o p r s t v x x y z"

function make(kind)
  local is_free = kind == "?" or byte() == 0xFF
  return at <= #calls and MAKERS[is_free and pick(KINDS) or kind]() or nil
end

local function call_member()
  local receiver, name, kinds = pick(CALLS):match "(.):(.*):(.*)"
  local arguments = { make(receiver) }
  for kind in kinds:gmatch "." do
    arguments[#arguments + 1] = make(kind)
  end
  return arguments[1][name](table.unpack(arguments, receiver == "m" and 2 or 1))
end

local ACTIONS = {
  call_member, call_member, call_member, call_member, call_member,
  function() return make "v"[pick(FIELDS)], make "n".attr[pick(ATTRS)] end,
  function() return tostring(make "x"), make "x"(make "?") end,
  function() make "n".name = make "s" end,
  function() make "n".op = make "o" end,
  function() make "n".attr[pick(ATTRS)] = make "?" end,
}

local function remember(item)
  table.insert(pools.all, item)
  table.insert(pools[getmetatable(item)] or {}, item)
end

local function remember_all(has_returned, ...)
  for _, result in ipairs(has_returned and { ... } or {}) do
    remember(result)
    for _, item in ipairs(type(result) == "table" and result or {}) do
      remember(item)
    end
  end
end

function call()
  if at < #calls then
    remember_all(pcall(pick(ACTIONS)))
  end
end

-- The calls come in batches, each a step, so that one unsound edit does not undo them all.
return graft.pass "calls" {
  params = { calls = { type = "file" } },
  run = function(given, params)
    graph, calls, at = given, params.calls, 0
    pools = { all = {}, body = {}, node = {}, value = {}, pattern = {}, tensor = {} }
    remember_all(true, graph:bodies())
    for node in graph:nodes() do
      remember(node)
    end
    while at < #calls do
      pcall(graph.run, graph, callback())
    end
    assert(#calls % 4 ~= 0, "one run in four is undone whole")
  end,
}
