---@meta _
-- tf.data pipelines, and the functions that their stages run.

---@class graft
local graft = {}

---What graft knows about a dataset op. docs/tf-data.md explains each.
---@class graft.DatasetFacts
---@field source? boolean
---@field reader? boolean
---@field elementwise? boolean
---@field one_to_one? boolean
---@field expands? boolean
---@field groups? boolean
---@field merges? boolean
---@field positional? boolean
---@field random? boolean
---@field parallel? boolean
---@field asynchronous? boolean
---@field external? boolean
---@field stores? boolean
---@field sink? boolean

---@param op string | graft.Value An op's name, or a node.
---@return graft.DatasetFacts? # nil unless it is a dataset op.
function graft.dataset_facts(op) end

---Its family, such as "shuffle" for every version of that op, or "other".
---@param node graft.Node
---@return string? # nil unless it is a dataset op.
function graft.stage_kind(node) end

---Tells the tf.data passes about a custom dataset op.
---@param op string
---@param facts graft.DatasetFacts
function graft.declare_dataset(op, facts) end

---Raises unless the graph has a dataset op. It can stand in a list of steps.
---@param graph graft.Graph
function graft.check_pipeline(graph) end

---Each table goes from the stages that have the hazard to the node that is responsible.
---@class graft.DatasetHazards
---@field effects table<graft.Node, graft.Node> Its function is random, or touches state.
---@field running_ahead table<graft.Node, graft.Node> In a background thread, it might give others.
---@field ignored_errors table<graft.Node, graft.Node> An `ignore_errors` lies downstream.
---@field random_access table<graft.Node, graft.Node> A `global_shuffle` lies downstream.
---@field restarted_shuffles table<graft.Node, graft.Node> It may start a seeded shuffle again.

---@class graft.Graph
local Graph = {}

---The dataset that the graph stands for. Raises when the graph has no dataset op.
---@return graft.Value? dataset nil unless the main graph ends in exactly one.
---@return string? reason
function Graph:pipeline_end() end

---What stands in the way of rewriting the stages, as they are now. Raises when there are none.
---@return graft.DatasetHazards
function Graph:dataset_hazards() end

---A new function that passes each one's results to the next, as its first arguments. Their other
---arguments become further arguments of the whole. Declines when they do not fit.
---@param functions graft.Body[]
---@return graft.Body
function Graph:compose_functions(functions) end

---Two new functions that, composed, do what `body` does. Declines when there are none.
---@param body graft.Body
---@param nodes graft.Node[] The first gets these and all that they depend on.
---@param captured_count? integer How many of the last arguments both take.
---@return graft.Body first
---@return graft.Body second
function Graph:split_function(body, nodes, captured_count) end
