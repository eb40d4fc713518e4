---@meta _
-- Graphs and their bodies.

---@alias graft.Container "graph_def" | "meta_graph" | "saved_model"
---@alias graft.KeepReason "asked" | "signature" | "collection" | "saver" | "asset" | "retval"

---What a graph and a body both do. A graph looks names up in its main body, and edits the body of
---the nodes that it is given.
---@class graft.Scope
local Scope = {}

---The nodes that are there when the loop begins; a graph's covers every body. The loop may edit.
---@param op? string Only the nodes with this op.
---@return fun(): graft.Node?
function Scope:nodes(op) end

---The body's nodes, each after its inputs.
---@return graft.Node[]
function Scope:sorted_nodes() end

---@param name string
---@return graft.Node?
function Scope:node(name) end

---@param name string As in "name" or "name:1".
---@return graft.Value?
function Scope:value(name) end

---`name` if it is free, or else that with _1, _2 and so on.
---@param name string
---@return string
function Scope:unique_name(name) end

---Moves every use of `old` but those by the node of `new`. They still wait for what `old` did.
---@param old graft.Value
---@param new graft.Value
function Scope:replace_uses(old, new) end

---Moves the data edges alone.
---@param old graft.Value
---@param new graft.Value
function Scope:move_uses(old, new) end

---Whatever waited for `old` waits for `new` instead.
---@param old graft.Node
---@param new graft.Node
function Scope:move_control_uses(old, new) end

---Removes `old` and gives its uses to `new`. A node that is new and unused takes its name too.
---@param old graft.Node
---@param new graft.Value | graft.Value[] A list has one value for each output.
function Scope:replace(old, new) end

---Removes a node that nothing uses, or nodes that only use each other.
---@param node graft.Node | graft.Node[]
function Scope:remove(node) end

---Removes the node if it is disposable, then each input that this leaves disposable, and so on.
---@param node graft.Node
---@return boolean was_removed
function Scope:remove_unused(node) end

---Sets the order in which the body's nodes are written.
---@param nodes graft.Node[] Each node of the body, once.
function Scope:set_order(nodes) end

---Copies a function's nodes into the body.
---@param source graft.Body
---@param arguments graft.Value[]
---@param prefix? string For the copies' names; by default the function's name and a slash.
---@return graft.Value[] results
---@return graft.Node[] control_results
function Scope:copy_in(source, arguments, prefix) end

---A main body and a library of functions.
---@class graft.Graph: graft.Scope
---@field main graft.Body
---@field kind graft.Container What it was loaded from.
---@field target graft.Container What it will be saved as.
---@field outputs_known boolean Whether `--keep`, a signature or a `_Retval` names the outputs.
local Graph = {}

---Runs a step. If it declines or fails, its edits are undone.
---@param step graft.Runnable
---@param params? graft.Params
---@param options? graft.RunOptions
---@return boolean is_done
---@return string? reason Why it declined.
function Graph:run(step, params, options) end

---The main body, then the functions.
---@return graft.Body[]
function Graph:bodies() end

---@return graft.Body[]
function Graph:functions() end

---The function of this name.
---@param name string
---@return graft.Body?
function Graph:body(name) end

---@param name string It is made unique.
---@return graft.Body
function Graph:add_function(name) end

---@param source graft.Body
---@param name? string
---@return graft.Body
function Graph:clone_function(source, name) end

---@param body graft.Body A function that nothing calls.
function Graph:remove_function(body) end

---Marks an output whose name must survive every edit, as `--keep` does.
---@param value graft.Value | string
function Graph:keep(value) end

---Takes back `keep`.
---@param node graft.Node
function Graph:release(node) end

---@param ... graft.KeepReason By default, any.
---@return graft.Node[]
function Graph:kept_nodes(...) end

---@class graft.SignatureTensor
---@field key string
---@field name string
---@field value? graft.Value
---@field dtype? string
---@field shape graft.Shape

---@class graft.Signature
---@field name string
---@field method string
---@field inputs graft.SignatureTensor[] In order of key.
---@field outputs graft.SignatureTensor[]

---In order of name, and read-only.
---@return graft.Signature[]
function Graph:signatures() end

---@class graft.SignatureEnds
---@field inputs? table<string, graft.Value | graft.Node> By default, the placeholders it needs.
---@field outputs? table<string, graft.Value | graft.Node> By default they stay as they are.

---Adds or replaces a signature, with values of the main graph by key.
---@param name string
---@param ends graft.SignatureEnds
function Graph:set_signature(name, ends) end

---Renames a signature's inputs and outputs.
---@param signature string
---@param new_keys table<string, string> By their old keys.
function Graph:rename_keys(signature, new_keys) end

---Takes a node out of every signature's inputs, so that it no longer counts as fed.
---@param node graft.Node
function Graph:drop_input(node) end

---Adds an output to a signature, through every call between.
---It declines for a value in a branch or a loop, or in a function that is called twice.
---@param value graft.Value | graft.Node
---@param signature string
---@param key string
function Graph:expose(value, signature, key) end

---@alias graft.Fetch string | graft.Node | graft.Value

---A name is a key of the signature, or else a value of the main graph.
---@class graft.EvalOptions
---@field inputs? table<string, any> Tensors, numbers or lists by name. Other inputs are sampled.
---@field fetch? graft.Fetch | graft.Fetch[] By default, the graph's outputs.
---@field signature? string
---@field seed? integer

---Runs the graph, and returns its outputs by name. `graph:eval("y", options)` returns one tensor.
---It raises where TensorFlow would, and declines at an op that graft has no kernel for.
---@param options? graft.EvalOptions
---@return table<string, graft.Tensor>
---@overload fun(self: graft.Graph, fetch: graft.Fetch, options?: graft.EvalOptions): graft.Tensor
function Graph:eval(options) end

---@class graft.CompareOptions: graft.EvalOptions
---@field tolerance? number By default, what rounding explains.

---@class graft.FirstDifference
---@field node graft.Node Of the other graph.
---@field inputs table<string, graft.Tensor>
---@field error? string What the node raises. Otherwise both graphs' values are given.
---@field first? graft.Tensor
---@field second? graft.Tensor

---@class graft.Comparison
---@field outputs table<string, { same: boolean, absolute_error: number, relative_error: number }>
---@field first_difference? graft.FirstDifference

---Runs both graphs on the same inputs, as `graft compare` does.
---@param other graft.Graph
---@param options? graft.CompareOptions
---@return boolean same
---@return graft.Comparison
function Graph:compare(other, options) end

---Writes the graph in the format that the path's name picks. Absent in the sandbox.
---@param path string
---@param options? { force: boolean? } Whether it may lose the variables or signatures at the path.
function Graph:save(path, options) end

---Absent in the sandbox.
---@param encoding? "binary" | "text"
---@return string
function Graph:serialize(encoding) end

---The main graph or one function.
---@class graft.Body: graft.Scope
---@field name? string nil for the main body.
---@field graph graft.Graph
---@field attr table<string, any> A function's own attributes.
---@field is_function boolean
---@field pinned boolean The object graph or a gradient entry names it, so it cannot be removed.
---@field stateful boolean
---@field generic boolean Its signature has attributes, so its types are not fixed.
local Body = {}

---@return graft.Node[]
function Body:arguments() end

---A result is a node whose one input is the value that is returned.
---@return graft.Node[]
function Body:results() end

---@return graft.Node[]
function Body:control_results() end

---@param name string
---@param dtype string
---@return graft.Node
function Body:add_argument(name, dtype) end

---@param name string
---@param value graft.Value
---@return graft.Node
function Body:add_result(name, value) end

---Makes the function run the node even if no result needs it.
---@param node graft.Node
---@return graft.Node
function Body:add_control_result(node) end

---Takes an unused argument, a result or a control result out of the signature.
---@param port graft.Node
function Body:remove_port(port) end
