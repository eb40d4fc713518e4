---@meta _
-- The table of facts about ops. docs/ops.md lists the effects and traits.

---@class graft
local graft = {}

---The names of the ops that have one of these traits, in order, as `any_of` takes them.
---@param ... string
---@return string[]
function graft.ops_with(...) end

---Says what a custom op does and is like, as in `{ "pure", "elementwise" }`.
---@param op string
---@param facts string[] Its effect, and its traits.
function graft.declare_facts(op, facts) end

---@class graft.Node
---@field effect string What it does besides computing, leaving aside the functions that it names.
---@field pure boolean Its results follow from its inputs; it has no effect and names no function.
local Node = {}

---Whether its op has one of these traits.
---@param ... string
---@return boolean
function Node:has_trait(...) end

---@class graft.Graph
local Graph = {}

---Whether a node, in any function, has one of these traits.
---@param ... string
---@return boolean
function Graph:has_trait(...) end
