---@meta _
-- Patterns, nodes to build, and rules.

---@class graft
---@field op table<string, graft.Pattern> Every op by name, as in `op.Neg { "x" }`.
---@field any_op graft.Pattern Matches a node of any op.
---@field plain_identity graft.Pattern Matches an Identity that only forwards its input.
local graft = {}

---A string is a capture's name, and a list of values stands for its items.
---@alias graft.Input graft.Pattern | graft.Value | graft.Tensor | string | number | boolean | table

---Inputs by position, and attributes by name.
---@alias graft.Fields table<integer | string, any>

---Under `match` a pattern, and anywhere else a node to build. It never changes: a method gives a
---new one.
---@class graft.Pattern
---@overload fun(fields: graft.Fields): graft.Pattern
local Pattern = {}

---Captures the node.
---@param name string
---@return graft.Pattern
function Pattern:as(name) end

---Selects an output.
---@param index integer From 0.
---@return graft.Pattern
function Pattern:output(index) end

---Matches the node's name with a glob, or names a new node.
---@param name string
---@return graft.Pattern
function Pattern:named(name) end

---Matches the node's device with a glob, or places a new node.
---@param device string
---@return graft.Pattern
function Pattern:on(device) end

---Matches a value of this dtype, or of one of these.
---@param dtype string | string[]
---@return graft.Pattern
function Pattern:dtype(dtype) end

---Matches a value that is known to have this shape.
---@param shape integer[] -1 stands for any size.
---@return graft.Pattern
function Pattern:shape(shape) end

---Matches a value that the function accepts.
---@param accepts fun(value: graft.Value): any It must not edit the graph.
---@return graft.Pattern
function Pattern:where(accepts) end

---A constant of rank 0.
---@param value number | boolean | string | graft.Tensor A tensor must have one element.
---@param dtype? string By default any in a pattern, and the one that its consumer needs otherwise.
---@return graft.Pattern
function graft.scalar(value, dtype) end

---Matches a constant of rank 0 that is close to `value`.
---@param value number
---@param tolerance number The largest difference.
---@return graft.Pattern
function graft.near(value, tolerance) end

---Matches a constant of any shape whose elements are all `value`.
---@param value number | boolean | string
---@param dtype? string
---@return graft.Pattern
function graft.filled(value, dtype) end

---A constant with these elements. Without any, it matches every constant.
---@param value? number | boolean | string | table | graft.Tensor
---@param dtype? string
---@return graft.Pattern
function graft.constant(value, dtype) end

---Matches the first alternative that fits. When they are all op names, inputs may follow. As an
---attribute's value, it lists the values that match.
---@param alternatives any[]
---@return graft.Pattern
function graft.any_of(alternatives) end

---Matches `Op`, `OpV2` and so on.
---@param op string
---@return graft.Pattern
function graft.any_version(op) end

---Matches the op, or else what its first input matches.
---@param pattern graft.Pattern
---@return graft.Pattern
function graft.optional(pattern) end

---A capture that can take methods, or stand for an attribute's value.
---@param name string
---@return graft.Pattern
function graft.capture(name) end

---The inputs that an op's other patterns leave.
---@param name? string
---@return graft.Pattern
function graft.rest(name) end

---A node to build with the op, attributes and device of another. If it is given no inputs, it has
---the other's too.
---@param node graft.Value | string A node, or a capture's name.
---@return graft.Pattern
function graft.like(node) end

---The captures by name. One inside a part that was left out is nil.
---@class graft.Match
---@field root graft.Node The first root; a value if the pattern selects an output.
---@field [string] any

---Returns nil, and perhaps a reason, to leave the match alone.
---@alias graft.Callback fun(m: graft.Match, body: graft.Body, params: graft.Params): any, string?

---It needs `match` and one of `replace`, `insert_after` and `report`.
---@class graft.RuleOptions
---@field match graft.Pattern | graft.Pattern[] A list has several roots.
---@field where? fun(m: graft.Match, params: graft.Params): any, string? And why not.
---@field replace? graft.Input | graft.Callback
---@field insert_after? graft.Input | graft.Callback
---@field report? string | graft.Callback
---@field exclusive? boolean Leaves a match alone if an inner node has other consumers.
---@field keeps_shapes? boolean The replacement has the root's shape, so `_output_shapes` can stay.
---@field absorbs_effects? boolean The replacement does the work of the stateful inner nodes.
---@field changes_values? boolean It is meant to change results, so its firings are not verified.
---@field params? table<string, graft.Parameter>
---@field doc? string

---A rule, as in `graft.rule "name" { match = ..., replace = ... }`.
---@param name string
---@return fun(options: graft.RuleOptions): graft.Step
function graft.rule(name) end

---@class graft.Soundness
---@field name string
---@field place string The rule's file and line.
---@field verdict "holds" | "fails" | "untested"
---@field graphs integer How many it fired on.
---@field remark? string Why it is untested, how it fails, or how far it holds.
---@field counterexample? string

---Tests each rule of the step on graphs made to fit its pattern. This is sampling, not proof.
---@param step graft.Runnable
---@return graft.Soundness[]
function graft.verify(step) end

---@class graft.Scope
local Scope = {}

---Builds a node, with the new nodes among its inputs.
---@param node graft.Pattern | graft.Tensor | number | boolean
---@param beside? graft.Value Gives its name scope and device. In a rule's function, the root.
---@return graft.Node # A value if `node` selects an output.
function Scope:add(node, beside) end

---Builds `new`, which may use `old`, and moves the other uses of `old` to it.
---@param old graft.Value
---@param new graft.Pattern | graft.Value
---@return graft.Node
function Scope:insert_after(old, new) end
