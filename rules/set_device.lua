local graft = require "graft"
local selection = require "support.selection"

-- The parts of a device's name, in the forms that TensorFlow parses.
local parts = {
  "^job:[%a*][%w_]*$",
  "^replica:[%d*]+$",
  "^task:[%d*]+$",
  "^device:[%a*][%w_]*$",
  "^device:[%a*][%w_]*:[%d*]+$",
  "^[cg]pu:[%d*]+$",
  "^[CG]PU:[%d*]+$",
}

---@param device string
---@return boolean
local function is_device(device)
  for part in device:gmatch "[^/]+" do
    local is_known = false
    for _, pattern in ipairs(parts) do
      is_known = is_known or part:find(pattern) ~= nil
    end
    if not is_known then
      return false
    end
  end
  return device:find "^/" ~= nil
end

return graft.pass "set_device" {
  doc = "Places nodes on a device.",
  params = selection.params {
    device = { type = "string", doc = "The device, as in /device:GPU:0." },
    overwrite = { type = "boolean", default = true, doc = "Also move nodes that have a device." },
  },
  keeps_shapes = true,
  run = function(graph, params)
    if not is_device(params.device) then
      error(("%q is not a device: write it as in /device:GPU:0"):format(params.device), 0)
    end
    for _, node in ipairs(selection.nodes(graph, params)) do
      if params.overwrite or node.device == "" then
        node.device = params.device
      end
    end
  end,
}
