local graft = require "graft"
local selection = require "support.selection"
local use_index = require "support.use_index"
local xla = require "support.xla"
local op = graft.op

---Handles have nothing to show, and the consumers of a reference may write through it.
---@param value graft.Value
---@return boolean
local function can_be_logged(value)
  local dtype = value.dtype
  return dtype ~= nil and dtype ~= "resource" and dtype ~= "variant" and not dtype:find "_ref$"
end

---@param value graft.Value
---@param uses graft.Use[]
---@param is_output boolean
---@param params { message: string, first_n: integer, summarize: integer }
local function log(value, uses, is_output, params)
  local body = value.node.body
  local pattern = op.Print {
    value, value,
    message = ("%s%s: "):format(params.message, value.name),
    first_n = params.first_n,
    summarize = params.summarize,
  }
  local logger = is_output and body:insert_after(value, pattern) or body:add(pattern, value)
  -- TensorFlow reads shapes and axes from the nodes that give them, and cannot see through a Print.
  local may_be_shape = value.dtype == "int32" or value.dtype == "int64"
  for _, use in ipairs(uses) do
    local waits = may_be_shape and not use.node:has_trait("port", "merge")
    use.node:set_input(use.position, waits and value or logger)
    if waits then
      use.node:add_control_input(logger)
    end
  end
end

---@param graph graft.Graph
---@param params graft.Selection
---@return graft.Node[]
local function loggable_nodes(graph, params)
  local is_compiled, nodes, compiled = xla.compiled_nodes(graph), {}, nil
  for _, node in ipairs(selection.nodes(graph, params)) do
    -- TensorFlow 1 loops need these to feed their consumers directly.
    local is_loop_part = node:has_trait("enter", "merge", "loop_condition", "next_iteration")
    if is_compiled(node) then
      compiled = compiled or node
    elseif node.output_count and not is_loop_part and node.effect ~= "marks" then
      nodes[#nodes + 1] = node
    end
  end
  if compiled and #nodes == 0 then
    graft.decline(("XLA compiles %s, and cannot print; choose its caller"):format(compiled.name))
  elseif compiled then
    graft.note(compiled, "XLA cannot print, so this and all else that it compiles is silent")
  end
  return nodes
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
    local nodes = loggable_nodes(graph, params)
    local uses_of, uses = use_index(), {}
    for _, node in ipairs(nodes) do
      uses[node] = uses_of(node)
    end
    for _, node in ipairs(nodes) do
      local is_named = node.kept or node.may_be_output
      for i, value in ipairs(node:outputs()) do
        local is_output = is_named and i == 1
        if (uses[node][i - 1] or is_output) and can_be_logged(value) then
          log(value, uses[node][i - 1] or {}, is_output, params)
        end
      end
    end
  end,
}
