---@meta _
-- Constant tensors. See docs/tensors.md.

---@alias graft.Element number | boolean | string
---A tensor, or the plain values for one.
---@alias graft.TensorLike graft.Tensor | graft.Element | table

---A tensor never changes. `==` compares dtype, shape and bits.
---@class graft.Tensor
---@field dtype string
---@field shape integer[]
---@field rank integer
---@field size integer How many elements it has.
---@field stored integer How many of them take up memory. The rest repeat the last.
---@operator add(graft.TensorLike): graft.Tensor
---@operator sub(graft.TensorLike): graft.Tensor
---@operator mul(graft.TensorLike): graft.Tensor
---@operator div(graft.TensorLike): graft.Tensor
---@operator idiv(graft.TensorLike): graft.Tensor
---@operator mod(graft.TensorLike): graft.Tensor
---@operator pow(graft.TensorLike): graft.Tensor
---@operator unm: graft.Tensor
local Tensor = {}

---One element.
---@param ... integer An index from 1 for each axis, or none for a tensor of one element.
---@return any
function Tensor:item(...) end

---All elements, in row-major order.
---@return any[]
function Tensor:values() end

---The elements as nested lists; a scalar's is the element itself.
---@return any
function Tensor:to_table() end

---@param dtype string
---@return graft.Tensor
function Tensor:cast(dtype) end

---@param shape integer[] One size may be -1.
---@return graft.Tensor
function Tensor:reshape(shape) end

---@param shape integer[]
---@return graft.Tensor
function Tensor:broadcast_to(shape) end

---@param axes? integer[] From 0, as in TensorFlow. By default they are reversed.
---@return graft.Tensor
function Tensor:transpose(axes) end

---@param other graft.TensorLike
---@return graft.Tensor
function Tensor:maximum(other) end

---@param other graft.TensorLike
---@return graft.Tensor
function Tensor:minimum(other) end

---Element by element, unlike `==`.
---@param other graft.TensorLike
---@return graft.Tensor
function Tensor:equal(other) end

---@param other graft.TensorLike
---@return graft.Tensor
function Tensor:less(other) end

---@param other graft.TensorLike
---@return graft.Tensor
function Tensor:greater(other) end

---@return graft.Tensor
function Tensor:abs() end

---@return graft.Tensor
function Tensor:sqrt() end

---@return graft.Tensor
function Tensor:exp() end

---@return graft.Tensor
function Tensor:log() end

---@return graft.Tensor
function Tensor:floor() end

---@return graft.Tensor
function Tensor:ceil() end

---Halves go to the even neighbour.
---@return graft.Tensor
function Tensor:round() end

---@return graft.Tensor
function Tensor:is_finite() end

---@param axes? integer | integer[] From 0, or from -1 at the end. By default, all.
---@return graft.Tensor
function Tensor:sum(axes) end

---@param axes? integer | integer[] From 0, or from -1 at the end. By default, all.
---@return graft.Tensor
function Tensor:prod(axes) end

---@param axes? integer | integer[] From 0, or from -1 at the end. By default, all.
---@return graft.Tensor
function Tensor:mean(axes) end

---@param axes? integer | integer[] From 0, or from -1 at the end. By default, all.
---@return graft.Tensor
function Tensor:min(axes) end

---@param axes? integer | integer[] From 0, or from -1 at the end. By default, all.
---@return graft.Tensor
function Tensor:max(axes) end

---@param axes? integer | integer[] From 0, or from -1 at the end. By default, all.
---@return graft.Tensor
function Tensor:all(axes) end

---@param axes? integer | integer[] From 0, or from -1 at the end. By default, all.
---@return graft.Tensor
function Tensor:any(axes) end

---@class graft
local graft = {}

---@param values graft.TensorLike
---@param dtype? string By default, what `tf.constant` would choose.
---@param shape? integer[] A single value fills it, and a list is reshaped to it.
---@return graft.Tensor
function graft.tensor(values, dtype, shape) end

---Runs one of the ops that fold_constants knows, as in `graft.compute("Pack", { a, b, axis = 1 })`.
---@param op string
---@param arguments table The inputs, and the attributes by name.
---@return graft.Tensor ... One for each output.
function graft.compute(op, arguments) end
