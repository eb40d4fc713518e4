---@meta graft
-- The `graft` module: steps, diagnostics and files. This folder describes to editors what the C
-- bindings export, one topic a file. spec/annotations_spec.lua holds it to the truth.

---@class graft
---@field passes table<string, graft.Step> The built-in passes and standard rule files, by name.
---@field host table<string, function> The functions that the embedding program has registered.
local graft = {}

---Absent in the sandbox.
graft.testing = require "graft.testing"

---A step never changes. Calling one gives the same step with those parameters.
---@class graft.Step
---@field name string
---@field doc string
---@overload fun(params?: graft.Params): graft.Step

---@alias graft.Params table<string, any>
---@alias graft.Run fun(graph: graft.Graph, params: graft.Params)
---@alias graft.Runnable graft.Step | string | graft.Run | graft.StepList

---@class graft.StepList
---@field [integer] graft.Runnable
---@field name? string What summaries and `-D name.key=value` call it.
---@field doc? string

---@class graft.FixpointList: graft.StepList
---@field max_rounds? integer 100 by default.

---@class graft.Parameter
---@field type? "string" | "integer" | "number" | "boolean" | "list" | "file"
---@field default? any Without one, the parameter is required unless it is `optional`.
---@field optional? boolean
---@field choices? (string | integer)[]
---@field minimum? number
---@field maximum? number
---@field below? string Another integer parameter, which must be larger.
---@field doc? string

---@class graft.RunOptions
---@field verify? boolean With false, the firings of rules are not compared with what they replace.

---@class graft.PassOptions
---@field run graft.Run
---@field params? table<string, graft.Parameter>
---@field doc? string
---@field keeps_shapes? boolean No edit changes a value's shape, so `_output_shapes` can stay.

---A named step, as in `graft.pass "name" { run = function(graph, params) ... end }`.
---@param name string
---@return fun(options: graft.PassOptions): graft.Step
function graft.pass(name) end

---Runs the steps in order.
---@param steps graft.StepList
---@return graft.Step
function graft.sequence(steps) end

---Runs the steps in order, again and again, until a round changes nothing.
---@param steps graft.FixpointList
---@return graft.Step
function graft.fixpoint(steps) end

---Undoes a step that declines and tries the next. An error stops it.
---@param steps graft.StepList
---@return graft.Step
function graft.first_of(steps) end

---Ends the running step as one that does not apply, and undoes its edits.
---@param reason? string
function graft.decline(reason) end

---@param node graft.Value?
---@param text string
---@overload fun(text: string)
function graft.warn(node, text) end

---@param node graft.Value?
---@param text string
---@overload fun(text: string)
function graft.note(node, text) end

---Adds a key to the run's JSON summary. A node or a value is written as its name.
---@param key string
---@param value any
function graft.fact(key, value) end

---@class graft.TypedAttr

---An attribute value whose type is given, for where no op's definition says it.
---@param type string As in "type" or "list(float)".
---@param value any
---@return graft.TypedAttr
function graft.attr(type, value) end

---@class graft.ArgDefinition
---@field name string
---@field dtype? string
---@field type_attr? string
---@field number_attr? string
---@field type_list_attr? string
---@field is_ref boolean

---@class graft.AttrDefinition
---@field name string
---@field type string
---@field default? any
---@field choices? any[]
---@field minimum? integer

---@class graft.Definition
---@field name string
---@field stateful boolean
---@field commutative boolean
---@field inputs graft.ArgDefinition[]
---@field outputs graft.ArgDefinition[]
---@field attrs graft.AttrDefinition[]

---What an op takes and gives; nil for an unknown op.
---@param op string | graft.Node
---@return graft.Definition?
function graft.definition(op) end

---The definitions in an OpList, by name. They are only read, and not declared.
---@param op_list string Binary or text.
---@return table<string, graft.Definition>
function graft.parse_ops(op_list) end

---Reads a GraphDef, a MetaGraph or a SavedModel. Absent in the sandbox.
---@param path string
---@return graft.Graph ... One for each MetaGraph.
function graft.load(path) end

---Reads a graph's binary or text form from a string. Absent in the sandbox.
---@param bytes string
---@param name? string What messages call it.
---@return graft.Graph ...
function graft.parse(bytes, name) end

---An empty GraphDef. Absent in the sandbox.
---@return graft.Graph
function graft.new() end

---The step that a rule file returns. Absent in the sandbox.
---@param path string
---@return graft.Step
function graft.load_step(path) end

---@class graft.Diagnostic
---@field severity "warning" | "note" | "fact"
---@field text string For a fact, JSON.
---@field node? string
---@field function_name? string
---@field key? string A fact's.

---Takes diagnostics in place of standard error. Only in the Lua module.
---@param handler fun(diagnostic: graft.Diagnostic)?
---@return fun(diagnostic: graft.Diagnostic)? previous
function graft.on_diagnostic(handler) end

return graft
