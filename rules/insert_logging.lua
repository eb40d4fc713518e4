local graft = require "graft"
local selection = require "support.selection"
local op = graft.op

-- TensorFlow 1 loops need these to feed their consumers directly.
local is_loop_machinery = { Enter = true, LoopCond = true, Merge = true, NextIteration = true }

---Handles have nothing to show, and the consumers of a reference may write through it.
---@param value graft.Value
---@return boolean
local function can_be_logged(value)
  local dtype = value.dtype
  if not dtype or dtype == "resource" or dtype == "variant" or dtype:find "_ref$" then
    return false
  end
  return not is_loop_machinery[value.node.op]
end

---@param value graft.Value
---@param params { message: string, first_n: integer, summarize: integer }
local function log(value, params)
  value.node.body:insert_after(
    value,
    op.Print {
      value,
      value,
      message = ("%s%s: "):format(params.message, value.name),
      first_n = params.first_n,
      summarize = params.summarize,
    }
  )
end

return graft.pass "insert_logging" {
  doc = "Makes TensorFlow print the outputs of nodes to standard error, each time that they run.",
  params = selection.params {
    message = { type = "string", default = "", doc = "Text to print before each value's name." },
    first_n = { type = "integer", default = -1, doc = "Print only so many times; -1 for always." },
    summarize = { type = "integer", default = 16, doc = "The most elements to print of a value." },
  },
  keeps_shapes = true,
  run = function(graph, params)
    for _, node in ipairs(selection.nodes(graph, params)) do
      local is_output = node.kept or node.may_be_output
      for _, value in ipairs(node.output_count and node:outputs() or {}) do
        local is_used = #value:consumers() > 0 or (is_output and value.index == 0)
        if is_used and can_be_logged(value) then
          log(value, params)
        end
      end
    end
  end,
}
