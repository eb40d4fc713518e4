-- Three rules that ask Lua at every Identity. `-D form=NAME` picks one.
local graft = require "graft"
local rule, op = graft.rule, graft.op

local match = op.Identity { "x" }

local function is_float(m)
  return m.x.dtype == "float"
end

local function snapshot(m)
  return op.Snapshot { m.x }
end

local forms = {
  bypass = rule "bypass" { match = match, where = is_float, replace = "x" },
  build = rule "build" { match = match, where = is_float, replace = op.Snapshot { "x" } },
  build_in_lua = rule "build_in_lua" { match = match, replace = snapshot },
}

return graft.pass "callback" {
  params = { form = { type = "string" } },
  run = function(graph, params)
    graph:run(forms[params.form])
  end,
}
