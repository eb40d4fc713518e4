---@meta _
-- Nodes and values.

---Sizes, with -1 for an unknown one.
---@class graft.Shape
---@field [integer] integer
---@field unknown_rank? boolean

---One output of a node.
---@class graft.Value
---@field node graft.Node
---@field index? integer From 0.
---@field name string As in "name" or "name:1".
---@field dtype? string
---@field shape? graft.Shape nil when its rank is unknown.
---@field constant? graft.Tensor The value of a Const that nobody feeds.
local Value = {}

---The nodes that take it as a data input, each once and oldest first. A node's covers all outputs.
---@return graft.Node[]
function Value:consumers() end

---A node stands for its output 0 wherever a value is wanted.
---@class graft.Node: graft.Value
---@field name string Assigning it renames the node.
---@field op string
---@field device string
---@field attr table<string, any> An omitted one reads as its default. Lists are read as copies.
---@field body graft.Body
---@field scope string The name up to and with its last slash.
---@field live boolean False once it has been removed, or its addition undone.
---@field kept boolean Its name must survive.
---@field may_be_output boolean Nothing uses it, and the graph's outputs are not known.
---@field stateful boolean True for an unknown op too.
---@field has_effects boolean It is stateful, communicates or is marked do-not-optimize.
---@field commutative boolean
---@field disposable boolean It has neither uses nor effects.
---@field sound boolean It has the inputs, attributes and functions that its op asks for.
---@field sole_consumer? graft.Node The only node that uses its values, unless one is an output too.
---@field output_count? integer
local Node = {}

---@param position integer | string From 1, or the input's name in the op's definition.
---@return graft.Value value nil when the node has fewer inputs.
function Node:input(position) end

---The data inputs.
---@return graft.Value[]
function Node:inputs() end

---@return graft.Node[]
function Node:control_inputs() end

---@param index integer From 0.
---@return graft.Value
function Node:output(index) end

---@return graft.Value[]
function Node:outputs() end

---The nodes that wait for it.
---@return graft.Node[]
function Node:control_consumers() end

---The functions that it names, as its op or in an attribute.
---@return graft.Body[]
function Node:callees() end

---Whether its name matches the glob, or lies in a scope that does.
---@param glob string
---@return boolean
function Node:in_scope(glob) end

---Whether the node itself has the attribute, defaults aside.
---@param name string
---@return boolean
function Node:has_attr(name) end

---@return graft.KeepReason[]
function Node:keep_reasons() end

---@param position integer | string
---@param value graft.Value
function Node:set_input(position, value) end

---Replaces all data inputs, and brings type and count attributes up to date.
---@param values graft.Value[]
function Node:set_inputs(values) end

---@param node graft.Node
function Node:add_control_input(node) end

---@param node graft.Node
function Node:remove_control_input(node) end

---@param source graft.Node
function Node:copy_control_inputs(source) end

---Like `add_control_input`, but for one branch of a Switch it waits for that branch.
---@param value graft.Value
function Node:wait_for(value) end
