---@meta _
-- The variables of a model, with the values in its checkpoint.

---@class graft.Variable
---@field name string As Python shows it, without ":0". Several may share one.
---@field node graft.Node
---@field value graft.Tensor It can be assigned a tensor, or nested lists, of its type and shape.

---@class graft.Graph
local Graph = {}

---Those that the model's saver restores. A save writes their new values to a checkpoint.
---@return graft.Variable[]
function Graph:variables() end
