-- Writes small distributed graphs as text, and runs the command on them.
local json = require "dkjson"
local shell = require "spec.support.shell"

local workers = {}

local function quoted(list)
  local items = {}
  for i, item in ipairs(list) do
    items[i] = ("%q"):format(item)
  end
  return "[" .. table.concat(items, ", ") .. "]"
end

local function dims(shape)
  return (table.concat(shape, " "):gsub("%S+", "dim { size: %0 }"))
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

-- An attribute is an integer, a type such as "DT_FLOAT", another string, or { "its text" }.
local function attr_text(value)
  if type(value) == "table" then
    return value[1]
  elseif type(value) == "number" then
    return "i: " .. value
  end
  return value:find "^DT_" and "type: " .. value or ("s: %q"):format(value)
end

function workers.func(name)
  return { ("func { name: %q }"):format(name) }
end

function workers.list(field, items)
  return { ("list { %s: [%s] }"):format(field, table.concat(items, ", ")) }
end

-- The attribute `device` places the node.
function workers.node(name, op, inputs, attrs)
  local parts = { ("node { name: %q op: %q input: %s"):format(name, op, quoted(inputs or {})) }
  for _, key in ipairs(sorted_keys(attrs or {})) do
    parts[#parts + 1] = key == "device" and ("device: %q"):format(attrs.device)
      or ("attr { key: %q value { %s } }"):format(key, attr_text(attrs[key]))
  end
  return table.concat(parts, " ") .. " }\n"
end

function workers.placeholder(name, dtype, shape)
  local text = shape and dims(shape) or "unknown_rank: true"
  return workers.node(
    name,
    "Placeholder",
    {},
    { dtype = dtype, shape = { "shape {" .. text .. "}" } }
  )
end

-- A scalar, or with `shape` a tensor of these values.
function workers.int(name, value, shape)
  local values = shape and table.concat(value, ", ") or value
  local text = "tensor { dtype: DT_INT32 tensor_shape { %s } int_val: [%s] }"
  return workers.node(name, "Const", {}, {
    dtype = "DT_INT32",
    value = { text:format(dims(shape or {}), values) },
  })
end

local function with(base, overrides)
  for key, value in pairs(overrides or {}) do
    base[key] = value
  end
  return base
end

-- A V1 collective of group 1, which has two members. `op` follows "Collective".
function workers.v1(name, op, inputs, key, overrides)
  local attrs = { T = "DT_FLOAT", group_key = 1, group_size = 2, instance_key = key }
  if op == "Reduce" then
    with(attrs, { merge_op = "Add", final_op = "Id", subdiv_offsets = workers.list("i", { 0 }) })
  else
    attrs.shape = { "shape { dim { size: 2 } }" }
  end
  return workers.node(name, "Collective" .. op, inputs, with(attrs, overrides))
end

-- The same for V2, whose keys are numbers or the names of values. `options` may hold `size`,
-- `group`, `more` inputs, `attrs`, and `inside` for a node of a function.
function workers.v2(name, op, input, key, options)
  options = options or {}
  local text, inputs = "", { input }
  for i, value in ipairs { options.size or 2, options.group or 1, key } do
    if type(value) == "number" then
      text = text .. workers.int(name .. "/key" .. i, value)
      value = name .. "/key" .. i .. (options.inside and ":output:0" or "")
    end
    inputs[#inputs + 1] = value
  end
  table.move(options.more or {}, 1, #(options.more or {}), #inputs + 1, inputs)
  local attrs = op:find "^Reduce" and { merge_op = "Add", final_op = "Id" } or {}
  attrs.T = "DT_FLOAT"
  return text .. workers.node(name, "Collective" .. op .. "V2", inputs, with(attrs, options.attrs))
end

-- `arguments` are "name type", and `results` are "value type".
function workers.define(name, arguments, results, nodes)
  local signature, returns = "", ""
  for _, argument in ipairs(arguments) do
    signature = signature
      .. ("input_arg { name: %q type: %s }"):format(argument:match "(%S+) (%S+)")
  end
  for i, result in ipairs(results) do
    local value, dtype = result:match "(%S+) (%S+)"
    signature = signature .. ('output_arg { name: "out%d" type: %s }'):format(i, dtype)
    returns = returns .. ('ret { key: "out%d" value: %q }'):format(i, value)
  end
  local text = "function { signature { name: %q is_stateful: true %s }\n%s%s }\n"
  return text:format(name, signature, nodes:gsub("%f[%w]node {", "node_def {"), returns)
end

function workers.library(...)
  return "library {\n" .. table.concat { ... } .. "}\n"
end

-- A call that gives one float.
function workers.call(name, callee, inputs, types, device)
  return workers.node(name, "StatefulPartitionedCall", inputs, {
    f = workers.func(callee),
    Tin = workers.list("type", types or { "DT_FLOAT" }),
    Tout = workers.list("type", { "DT_FLOAT" }),
    device = device,
  })
end

local function in_folder(action)
  local folder = shell.temporary_folder()
  local _ <close> = setmetatable({}, {
    __close = function()
      shell.remove(folder)
    end,
  })
  return action(folder)
end

-- Runs `graft check --workers` on the graphs.
function workers.check(graphs, ...)
  local words = { "check", "--workers", ... }
  return in_folder(function(folder)
    for i, graph in ipairs(graphs) do
      words[#words + 1] = shell.write(("%s/worker%d.pbtxt"):format(folder, i - 1), graph)
    end
    local done = shell.graft(table.unpack(words))
    done.stdout = done.stdout:gsub(folder:gsub("%p", "%%%0") .. "/", "")
    return done
  end)
end

-- The findings, each as "severity kind worker:node...", and the whole JSON report.
function workers.findings(graphs)
  local done = workers.check(graphs, "--json")
  local report, lines, has_error = assert(json.decode(done.stdout), done.stderr), {}, false
  for i, finding in ipairs(report.findings) do
    lines[i] = finding.severity .. " " .. finding.kind
    has_error = has_error or finding.severity == "error"
    for _, node in ipairs(finding.nodes) do
      lines[i] = ("%s %d:%s"):format(lines[i], node.worker, node.node)
    end
  end
  assert(done.status == (has_error and 1 or 0), "the exit status does not fit the findings")
  return lines, report
end

-- Runs `graft run` with these words. On success the result has the output's `text` and `graph`.
function workers.rewrite(graph, ...)
  local words = { "run", ... }
  return in_folder(function(folder)
    local output = folder .. "/out.pbtxt"
    table.move({ shell.write(folder .. "/in.pbtxt", graph), "-o", output }, 1, 3, #words + 1, words)
    local done = shell.graft(table.unpack(words))
    done.text = shell.read(output)
    done.graph = done.text and require("graft").load(output)
    return done
  end)
end

function workers.reduce(name, input, key, overrides)
  return workers.v1(name, "Reduce", { input }, key, overrides)
end

-- The names of nodes, or of the nodes that make values, as one string.
function workers.names(items)
  local names = {}
  for i, item in ipairs(items) do
    names[i] = item.name
  end
  return table.concat(names, " ")
end

return workers
