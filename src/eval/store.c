#include "eval/store.h"

#include "graph/document.h"

// Most stores hold a scalar and little else.
enum { SMALL_BLOCK_SIZE = 128 };

TensorStore *store_new(Context *context) {
  TensorStore *store = mem_alloc(context, sizeof *store);
  if (store) *store = (TensorStore){{.context = context, .block_size = SMALL_BLOCK_SIZE}, 1};
  return store;
}

TensorStore *store_hold(TensorStore *store) {
  if (store) store->holder_count++;
  return store;
}

void store_release(TensorStore *store) {
  if (!store || --store->holder_count) return;
  arena_free(&store->arena);
  mem_free(store->arena.context, store);
}

static void release_attached(void *store) {
  store_release(store);
}

bool store_attach(TensorStore *store, Graph *graph) {
  return document_attach(graph->document, store_hold(store), release_attached);
}

size_t tensor_stored_size(const Tensor *tensor) {
  size_t size = (size_t)tensor->stored * element_size(tensor->dtype);
  for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor->stored; i++)
    size += tensor_string(tensor, i).size;
  return size;
}

bool tensor_copy_elements(Arena *arena, Tensor *tensor) {
  size_t size = (size_t)tensor->stored * element_size(tensor->dtype);
  char *copy = arena_alloc(arena, tensor_stored_size(tensor));
  if (!copy) return false;
  if (size) memcpy(copy, tensor->data, size);
  for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor->stored; i++) {
    Str text = tensor_string(tensor, i);
    ((Str *)copy)[i].data = memcpy(copy + size, text.data, text.size);
    size += text.size;
  }
  tensor->data = copy;
  return true;
}
