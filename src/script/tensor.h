// Tensors in Lua. They never change. A large one that was read from a graph borrows its elements,
// and goes stale with the graph's handles.
#pragma once

#include "eval/compute.h"
#include "script/bindings.h"

extern const LuaClass tensor_class;
// The class's __gc.
int tensor_collect(lua_State *L);

// Pushes a tensor of zeros and returns its elements, to be filled. Their text belongs in *arena.
void *push_new_tensor(lua_State *L, DType dtype, Shape shape, Arena **arena);
// Pushes a copy.
void push_tensor(lua_State *L, const Tensor *tensor);
// Pushes the tensor that an attribute holds. It copies the elements unless `graph` is given, which
// the attribute's bytes must then last as long as.
void push_tensor_attr(lua_State *L, Graph *graph, Attr attr);
// `value.constant`: a tensor or nil.
void push_constant(lua_State *L, Value value);
// Pushes the outputs of a computation whose inputs are the tensors in the stack from index `first`
// on. It sets the computation's arena, inputs and limit.
void push_computed(lua_State *L, Computation *computation, int first);

// These are valid while the Lua value is. test_tensor gives NULL for anything but a tensor.
const Tensor *test_tensor(lua_State *L, int index);
const Tensor *check_tensor(lua_State *L, int index);
// Also takes a number, a boolean, a string or nested lists of them, and then puts a tensor in its
// place in the stack. That has the type `dtype`, or for DT_INVALID the one that the values suggest.
const Tensor *convert_to_tensor(lua_State *L, int index, DType dtype);
// The tensor at `index` with elements that last as long as the graph, for attr_tensor and
// constant_add_borrowed. Large ones are shared, not copied.
Tensor check_tensor_for_graph(lua_State *L, int index, Graph *graph);

// Element `index` as a Lua number, boolean or string.
void push_element(lua_State *L, const Tensor *tensor, int64_t index);
// All of them as nested lists.
void push_nested_elements(lua_State *L, const Tensor *tensor);
