-- Writes small graphs in protobuf's text format.
local text = {}

local function dims(sizes)
  local parts = {}
  for i, size in ipairs(sizes) do
    parts[i] = ("dim { size: %d }"):format(size)
  end
  return table.concat(parts, " ")
end

text.FLOAT = "type: DT_FLOAT"

function text.shape(sizes)
  return ("shape { %s }"):format(sizes and dims(sizes) or "unknown_rank: true")
end

-- `attrs` maps names to the text of their values.
local function fields(name, op, inputs, attrs)
  local parts = { ("name: %q op: %q"):format(name, op) }
  for _, input in ipairs(inputs or {}) do
    parts[#parts + 1] = ("input: %q"):format(input)
  end
  for key, value in pairs(attrs or { T = text.FLOAT }) do
    parts[#parts + 1] = ("attr { key: %q value { %s } }"):format(key, value)
  end
  return table.concat(parts, " ")
end

function text.node(...)
  return ("node { %s }\n"):format(fields(...))
end

function text.placeholder(name, sizes, dtype)
  return text.node(
    name,
    "Placeholder",
    {},
    { dtype = dtype or text.FLOAT, shape = text.shape(sizes) }
  )
end

-- An int32 scalar, or a vector.
function text.ints(name, value)
  local is_list = type(value) == "table"
  local tensor = ("tensor { dtype: DT_INT32 tensor_shape { %s } int_val: [%s] }"):format(
    dims(is_list and { #value } or {}),
    table.concat(is_list and value or { value }, ", ")
  )
  return text.node(name, "Const", {}, { dtype = "type: DT_INT32", value = tensor })
end

-- A library with one function from the floats `a` and `b` to `result`, with one node.
function text.binary_function(name, result, ...)
  return ([[library { function {
    signature { name: %q
                input_arg { name: "a" type: DT_FLOAT } input_arg { name: "b" type: DT_FLOAT }
                output_arg { name: "out" type: DT_FLOAT } }
    node_def { %s } ret { key: "out" value: %q } } }
  ]]):format(name, fields(...), result)
end

function text.binary_call(name, callee, inputs)
  return text.node(name, "PartitionedCall", inputs, {
    f = ("func { name: %q }"):format(callee),
    Tin = "list { type: [DT_FLOAT, DT_FLOAT] }",
    Tout = "list { type: DT_FLOAT }",
  })
end

function text.graph(parts)
  return table.concat(parts) .. "versions { producer: 1000 }\n"
end

return text
