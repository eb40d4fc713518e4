#include "script/tensor.h"

#include "eval/store.h"
#include "graph/variables.h"

const LuaClass tensor_class = {"tensor"};

// Its user value is the graph that it borrows from, if any.
typedef struct {
  Tensor tensor;
  TensorStore *own;    // Has the shape.
  TensorStore *holder; // Has the elements, unless the graph does.
} LuaTensor;

int tensor_collect(lua_State *L) {
  LuaTensor *object = check_object(L, 1, &tensor_class);
  store_release(object->own);
  store_release(object->holder);
  *object = (LuaTensor){0};
  return 0;
}

static LuaTensor *push_in_store(lua_State *L, TensorStore *store) {
  LuaTensor *object = push_object(L, &tensor_class, sizeof *object, 1);
  object->own = store ? store_hold(store) : store_new(context_of(L));
  object->holder = store_hold(object->own);
  check_context(L);
  return object;
}

// The collector does not see the stores, so it is told how much they have grown.
static void account_for(lua_State *L, size_t size) {
  if (size >= SHARED_TENSOR_SIZE && lua_gc(L, LUA_GCISRUNNING))
    lua_gc(L, LUA_GCSTEP, size >> 10 > INT32_MAX ? INT32_MAX : (int)(size >> 10));
}

void *push_new_tensor(lua_State *L, DType dtype, Shape shape, Arena **arena) {
  LuaTensor *object = push_in_store(L, NULL);
  *arena = &object->own->arena;
  void *data = tensor_new(*arena, &object->tensor, dtype, shape);
  check_context(L);
  account_for(L, tensor_stored_size(&object->tensor));
  return data;
}

void push_tensor(lua_State *L, const Tensor *tensor) {
  LuaTensor *object = push_in_store(L, NULL);
  object->tensor = *tensor;
  shape_copy(&object->own->arena, &object->tensor.shape, tensor->shape);
  tensor_copy_elements(&object->own->arena, &object->tensor);
  check_context(L);
  account_for(L, tensor_stored_size(tensor));
}

// For the tensor on top of the stack, which has just been decoded.
static void borrow_or_copy(lua_State *L, LuaTensor *object, Graph *graph, size_t bytes_before) {
  Context *context = context_of(L);
  check_context(L);
  bool borrows = graph && tensor_stored_size(&object->tensor) >= SHARED_TENSOR_SIZE;
  if (!borrows) tensor_copy_elements(&object->own->arena, &object->tensor);
  check_context(L);
  account_for(L, context->bytes_in_use - bytes_before);
  if (!borrows) return;
  push_graph(L, graph);
  lua_setiuservalue(L, -2, 1);
}

void push_tensor_attr(lua_State *L, Graph *graph, Attr attr) {
  LuaTensor *object = push_in_store(L, NULL);
  size_t bytes_before = context_of(L)->bytes_in_use;
  attr_to_tensor(&object->own->arena, &object->tensor, attr);
  borrow_or_copy(L, object, graph, bytes_before);
}

void push_constant(lua_State *L, Value value) {
  if (value.node && node_is(value.node, "Const")) {
    LuaTensor *object = push_in_store(L, NULL);
    size_t bytes_before = context_of(L)->bytes_in_use;
    if (value_constant(&object->own->arena, &object->tensor, value)) {
      borrow_or_copy(L, object, value.node->body->graph, bytes_before);
      return;
    }
    check_context(L);
    lua_pop(L, 1);
  }
  lua_pushnil(L);
}

// NULL when the tensor has its own elements. Raises when the graph is stale.
static Graph *lender_of(lua_State *L, int index) {
  Graph *graph = lua_getiuservalue(L, index, 1) == LUA_TNIL ? NULL : check_graph(L, lua_gettop(L));
  lua_pop(L, 1);
  return graph;
}

const Tensor *test_tensor(lua_State *L, int index) {
  LuaTensor *object = test_object(L, index, &tensor_class);
  if (!object) return NULL;
  if (!object->own) raise_error(L, "this tensor has been collected");
  lender_of(L, index);
  return &object->tensor;
}

const Tensor *check_tensor(lua_State *L, int index) {
  check_object(L, index, &tensor_class);
  return test_tensor(L, index);
}

Tensor check_tensor_for_graph(lua_State *L, int index, Graph *graph) {
  Tensor tensor = *check_tensor(L, index);
  LuaTensor *object = lua_touserdata(L, index);
  Graph *lender = lender_of(L, index);
  if (tensor_stored_size(&tensor) < SHARED_TENSOR_SIZE || (lender && lender != graph))
    tensor_copy_elements(&graph->arena, &tensor);
  else
    store_attach(object->holder, graph);
  check_context(L);
  return tensor;
}

// The output on top of the stack may use the elements of an input, which it must then keep alive.
static void share_elements(lua_State *L, LuaTensor *output, int first, int count) {
  for (int index = first; index < first + count; index++) {
    LuaTensor *input = lua_touserdata(L, index);
    if (input->tensor.data != output->tensor.data) continue;
    store_release(output->holder);
    output->holder = store_hold(input->holder);
    lua_getiuservalue(L, index, 1);
    lua_setiuservalue(L, -2, 1);
    return;
  }
  if (output->tensor.dtype == DT_STRING) tensor_copy_elements(&output->own->arena, &output->tensor);
  check_context(L);
}

// Otherwise a rule that goes through a model would hold the old weights beside the new.
static void page_out_inputs(lua_State *L, int first, int count) {
  for (int index = first; index < first + count; index++) {
    const Tensor *input = check_tensor(L, index);
    const Graph *lender = lender_of(L, index);
    if (lender) graph_page_out(lender, (Str){input->data, tensor_stored_size(input)});
  }
}

void push_computed(lua_State *L, Computation *computation, int first) {
  Context *context = context_of(L);
  int count = (int)computation->input_count;
  LuaTensor *object = push_in_store(L, NULL);
  TensorStore *store = object->own;
  Tensor *inputs = ARENA_NEW(&store->arena, Tensor, computation->input_count);
  check_context(L);
  for (int i = 0; i < count; i++) inputs[i] = *check_tensor(L, first + i);

  size_t bytes_before = context->bytes_in_use;
  computation->arena = &store->arena;
  computation->inputs = inputs;
  computation->byte_limit = SIZE_MAX;
  // Asking for what cannot be computed is a fault of the rule, not a reason to fall back.
  if (!compute(computation) && context->status == STATUS_DECLINED) context->status = STATUS_FAILED;
  check_context(L);
  size_t growth = context->bytes_in_use - bytes_before;
  page_out_inputs(L, first, count);

  for (size_t i = 0; i < computation->output_count; i++) {
    luaL_checkstack(L, LUA_MINSTACK, "too many outputs");
    if (i > 0) object = push_in_store(L, store);
    object->tensor = computation->outputs[i];
    share_elements(L, object, first, count);
  }
  account_for(L, growth);
}
