-- Tests for rules: small graphs in a few lines, and assertions that compare graphs up to node
-- names. See docs/testing-rules.md.
local graft = require "graft"
local build = require "graft.testing.build"
local differences = require "graft.testing.differences"
local listing = require "graft.testing.listing"
local raise = require("graft.internal").raise

---A graph, or what `testing.graph` makes one from.
---@alias graft.GraphSource graft.Graph | string | fun(g: table<string, any>): ...

local testing = {}

---Builds a graph from Lua text in which the ops are in scope, or from a function that gets that
---scope as a table. Assigning to a name adds a node of that name, and what is returned is kept.
---@param source graft.GraphSource
---@param variables? table<string, any> Further names for the text to use.
---@return graft.Graph
function testing.graph(source, variables)
  if getmetatable(source) == "graph" then
    return source --[[@as graft.Graph]]
  end
  return build(source, variables or {})
end

---Runs a step and gathers its diagnostics. A decline is an error.
---@param step graft.Runnable Also the path of a rule file.
---@param source graft.GraphSource
---@param params? graft.Params
---@param options? graft.RunOptions
---@return graft.Graph
---@return graft.Diagnostic[]
function testing.run(step, source, params, options)
  local graph, diagnostics = testing.graph(source), {}
  if type(step) == "string" then
    step = graft.load_step(step)
  end
  local listen = graft.on_diagnostic or function(_) end
  local previous = listen(function(diagnostic)
    diagnostics[#diagnostics + 1] = diagnostic
  end)
  local has_returned, outcome, reason = pcall(graph.run, graph, step, params, options)
  listen(previous)
  if not has_returned then
    error(outcome, 0)
  elseif not outcome then
    raise("the step declined: " .. reason)
  end
  return graph, diagnostics
end

---The graph as text, one node a line.
---@param source graft.GraphSource
---@return string
function testing.format(source)
  return listing(testing.graph(source), {}, "")
end

---nil when the graphs are the same up to names and order, and otherwise their differences.
---@param expected graft.GraphSource
---@param actual graft.GraphSource
---@return string?
function testing.diff(expected, actual)
  local left, right = testing.graph(expected), testing.graph(actual)
  local strays = differences(left, right)
  if not strays then
    return nil
  end
  return ("expected:\n%s\nactual:\n%s"):format(
    listing(left, strays, "- "),
    listing(right, strays, "+ ")
  )
end

---@param step graft.Runnable
---@param before graft.GraphSource
---@param after graft.GraphSource
---@param params? graft.Params
---@param options? graft.RunOptions
---@return string?
local function rewrite_diff(step, before, after, params, options)
  return testing.diff(after, (testing.run(step, before, params, options)))
end

---@param step graft.Runnable
---@param source graft.GraphSource
---@param params? graft.Params
---@return string?
local function change_diff(step, source, params)
  local graph = testing.graph(source)
  local original = graft.parse(graph:serialize())
  return testing.diff(original, (testing.run(step, graph, params)))
end

---nil when each rule of the step holds, and otherwise why the first that does not.
---@param step graft.Runnable Also the path of a rule file.
---@return string?
function testing.unsoundness(step)
  local results = graft.verify(type(step) == "string" and graft.load_step(step) or step)
  for _, result in ipairs(results) do
    if result.verdict ~= "holds" then
      local verdict = result.verdict == "fails" and "fails" or "is untested"
      return ("%s: rule '%s' %s: %s\n%s"):format(
        result.place,
        result.name,
        verdict,
        result.remark,
        result.counterexample or ""
      )
    end
  end
  return #results == 0 and "the step has no rules" or nil
end

---@param luassert table
---@param name string
---@param diff fun(...): string?
local function register(luassert, name, diff)
  luassert:register("assertion", name, function(state, arguments)
    local difference = diff(table.unpack(arguments, 1, arguments.n))
    state.failure_message = difference and "the graphs differ\n" .. difference
      or "the graphs are the same"
    return difference == nil
  end)
end

local luassert = package and package.loaded.luassert
if luassert then
  register(luassert, "same_graph", testing.diff)
  register(luassert, "rewrites", rewrite_diff)
  register(luassert, "leaves_alone", change_diff)
  luassert:register("assertion", "sound", function(state, arguments)
    local fault = testing.unsoundness(arguments[1])
    state.failure_message = fault or "every rule holds"
    return fault == nil
  end)
end

return testing
