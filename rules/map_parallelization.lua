-- Makes tf.data maps parallel. See docs/tf-data.md.
local graft = require "graft"

local AUTOTUNE = -1

-- map(f) = map(f, num_parallel_calls=AUTOTUNE, deterministic=True)
---@param map graft.Node
---@param calls graft.Value
local function make_parallel(map, calls)
  local inputs = map:inputs()
  inputs[#inputs + 1] = calls
  map.op = "ParallelMapDatasetV2"
  map:set_inputs(inputs)
  map.attr.deterministic = "true"
end

return graft.pass "map_parallelization" {
  doc = "Lets TensorFlow run each tf.data map without side effects on several elements at once, "
    .. "in order.",
  keeps_shapes = true,
  run = function(graph)
    local hazards, calls = graph:dataset_hazards(), nil
    -- Maps in functions stay serial, or each dataset that one makes would get threads of its own.
    for map in graph.main:nodes "MapDataset" do
      local cause = hazards.effects[map] or hazards.running_ahead[map]
      if cause then
        graft.note(map, ("it stays serial, because of %s"):format(cause))
      elseif not map.attr.force_synchronous then
        calls = calls or graph:add(graft.scalar(AUTOTUNE, "int64"))
        make_parallel(map, calls)
      end
    end
  end,
}
