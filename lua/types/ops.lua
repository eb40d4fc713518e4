---@meta _
-- Declaring ops.

---@class graft
local graft = {}

---What a shape function knows of one input.
---@class graft.ShapeInput
---@field shape? graft.Shape nil when its rank is unknown.
---@field constant? graft.Tensor A small int32 or int64 input whose elements are all known.
---@field as_shape? graft.Shape An integer vector read as sizes, with -1 for an unknown one.

---Returns a shape or nil for each output, or else nil and why it refuses the inputs.
---@alias graft.ShapeFunction fun(inputs: graft.ShapeInput[], attr: table<string, any>): ...

---Returns a value for each output, or else nil and the error that the op raises.
---@alias graft.ComputeFunction fun(inputs: graft.Tensor[], attr: table<string, any>): ...

---@class graft.OpDeclaration
---@field inputs? string[] Spec strings, as in "values: N * T".
---@field outputs? string[]
---@field attrs? string[] As in "N: int >= 1 = 2".
---@field facts? string[] Its effect and traits, as for `graft.declare_facts`.
---@field stateful? boolean
---@field commutative? boolean
---@field communicates? boolean It exchanges data with other workers.
---@field do_not_optimize? boolean It must run even on constant inputs.
---@field shape? graft.ShapeFunction
---@field compute? graft.ComputeFunction Lets graft run the op.

---Declares an op, in the place of any other of that name: `graft.declare_op "Name" { ... }`.
---@param name string
---@return fun(declaration: graft.OpDeclaration)
function graft.declare_op(name) end
