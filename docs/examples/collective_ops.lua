-- TensorFlow's 14 collective ops, declared as you would declare your own. graft has them built in.
local graft = require "graft"

---@param ... string | string[]
---@return string[]
local function specs(...)
  local all = {}
  for _, part in ipairs { ... } do
    local list = type(part) == "table" and part or { part }
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

local REDUCED = "T: {bfloat16, float, float16, float64, int32, int64}"
local GATHERED = "T: {float, float16, float64, int32, int64}"
local SENT = "T: {bool, float, float16, float64, int32, int64}"
local KEY_ATTRS = { "group_size: int", "group_key: int", "instance_key: int" }
local KEY_INPUTS = { "group_size: int32", "group_key: int32", "instance_key: int32" }
local ORDERED_INPUTS = specs("input: T", KEY_INPUTS, "ordering_token: Nordering_token * resource")
local COMMUNICATOR_INPUTS = { "input: T", "communicator: resource", "group_assignment: int32" }
local REDUCTION = { "merge_op: {'Min', 'Max', 'Mul', 'Add'}", "final_op: {'Id', 'Div'}" }
local TIMEOUT = "timeout_seconds: float = 0"
local TRANSPORT = { "communication_hint: string = 'auto'", TIMEOUT }
local ORDERING = { "is_stateless: bool = false", "Nordering_token: int >= 0 = 0" }

---@type graft.ShapeFunction
local function unchanged(inputs)
  return inputs[1].shape
end

---@type graft.ShapeFunction
local function from_attr(_, attr)
  return attr.shape
end

---A shape function that changes the first size by the group's, when it knows both.
---@param resize fun(rows: integer, members: integer): integer? Gives nil when they do not fit.
---@return graft.ShapeFunction
local function by_group_size(resize)
  return function(inputs, attr)
    local shape = inputs[1].shape
    if not shape then return nil end
    if #shape == 0 then return nil, "its input must have at least rank 1" end
    local members = attr.group_size or inputs[2].constant and inputs[2].constant:item() or -1
    shape[1] = (shape[1] < 0 or members < 1) and -1 or resize(shape[1], members)
    if not shape[1] then return nil, "its rows cannot be shared among the group" end
    return shape
  end
end

local gathered = by_group_size(function(rows, members)
  return rows * members
end)
local scattered = by_group_size(function(rows, members)
  return rows % members == 0 and rows // members or nil
end)

---An op that exchanges one tensor with its group.
---@param name string
---@param inputs string[]
---@param attrs string[]
---@param shape graft.ShapeFunction
local function exchange(name, inputs, attrs, shape)
  graft.declare_op(name) {
    inputs = inputs,
    outputs = { "data: T" },
    attrs = attrs,
    stateful = true,
    communicates = true,
    shape = shape,
  }
end

-- The first generation has its keys in attributes.
local RING = { "subdiv_offsets: list(int)", "wait_for: list(int) = []" }
local V1_REDUCTION = specs(REDUCED, KEY_ATTRS, REDUCTION, RING, TRANSPORT)
local V1_SHAPED = specs(KEY_ATTRS, "shape: shape", TRANSPORT)
exchange("CollectiveReduce", { "input: T" }, V1_REDUCTION, unchanged)
exchange("CollectiveGather", { "input: T" }, specs(GATHERED, V1_SHAPED), gathered)
exchange("CollectiveBcastSend", { "input: T" }, specs(SENT, V1_SHAPED), from_attr)
exchange("CollectiveBcastRecv", {}, specs(SENT, V1_SHAPED), from_attr)

-- The second has them as inputs.
graft.declare_op "CollectiveAssignGroupV2" {
  inputs = { "group_assignment: int32", "device_index: int32", "base_key: int32" },
  outputs = { "group_size: int32", "group_key: int32" },
  communicates = true,
  do_not_optimize = true,
  shape = function()
    return {}, {}
  end,
}
local V2_REDUCTION =
  specs(REDUCED, REDUCTION, TRANSPORT, ORDERING, "max_subdivs_per_device: int = -1")
exchange("CollectiveReduceV2", ORDERED_INPUTS, V2_REDUCTION, unchanged)
exchange("CollectiveReduceScatterV2", ORDERED_INPUTS, V2_REDUCTION, scattered)
exchange("CollectiveGatherV2", ORDERED_INPUTS, specs(GATHERED, TRANSPORT, ORDERING), gathered)
exchange("CollectiveAllToAllV2", ORDERED_INPUTS, specs(REDUCED, TRANSPORT, ORDERING), unchanged)
exchange("CollectiveBcastSendV2", specs("input: T", KEY_INPUTS), specs(SENT, TRANSPORT), unchanged)
exchange(
  "CollectiveBcastRecvV2",
  specs(KEY_INPUTS, "shape: Tshape"),
  specs(SENT, "Tshape: {int32, int64} = DT_INT32", TRANSPORT),
  function(inputs)
    return inputs[4].as_shape
  end
)

-- The third keeps them in a communicator.
graft.declare_op "CollectiveInitializeCommunicator" {
  inputs = { "group_key: int32", "rank: int32", "group_size: int32" },
  outputs = { "communicator: resource" },
  attrs = TRANSPORT,
  communicates = true,
  do_not_optimize = true,
  shape = function()
    return {}
  end,
}
local V3_REDUCTION = { REDUCED, "reduction: {'Min', 'Max', 'Mul', 'Add'}", TIMEOUT }
exchange("CollectiveReduceV3", COMMUNICATOR_INPUTS, V3_REDUCTION, unchanged)
exchange("CollectiveAllToAllV3", COMMUNICATOR_INPUTS, { REDUCED, TIMEOUT }, unchanged)
