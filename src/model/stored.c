// Between the tensors of a checkpoint and those of a graph.
#include "format/bundle/box.h"
#include "format/fields.h"
#include "model/saver.h"

// The whole variable's dimensions come first, and then "start,size" or "-" for each.
static bool parse_slice(Context *context, Box *box, Str slice) {
  Str extents = str_drop(slice, str_find_last(slice, ' ') + 1);
  bool is_valid = str_find(slice, ' ') < slice.size;
  for (box->rank = 0; is_valid && extents.size && box->rank < BOX_MAX_RANK; box->rank++) {
    Str extent = str_split(&extents, ':');
    box->starts[box->rank] = 0;
    box->sizes[box->rank] = -1;
    if (str_is(extent, "-")) continue;
    Str start = str_split(&extent, ',');
    is_valid =
        str_to_int(start, &box->starts[box->rank]) && str_to_int(extent, &box->sizes[box->rank]);
  }
  return (is_valid && extents.size == 0) ||
         fail(context, STATUS_FAILED, "the saver asks for the malformed slice %s", QUOTED(slice));
}

static bool read_from_checkpoint(Arena *arena, Tensor *tensor, StoredTensor stored, Str slice) {
  CheckpointTensor read = {0};
  Box box;
  if (slice.size == 0)
    checkpoint_read(stored.checkpoint, stored.key, &read);
  else if (parse_slice(arena->context, &box, slice))
    checkpoint_read_slice(stored.checkpoint, stored.key, box.starts, box.sizes, box.rank, &read);
  if (failed(arena->context)) return false;
  Buffer header = {.context = arena->context};
  wire_put_value(&header, TENSOR_PROTO_DTYPE, (uint32_t)read.dtype);
  wire_put_bytes(&header, TENSOR_PROTO_TENSOR_SHAPE, read.shape);
  bool is_read = !failed(arena->context) &&
                 tensor_decode(arena, tensor, (EncodedTensor){buffer_str(&header), read.content});
  buffer_free(&header);
  return is_read || fail_within(arena->context, "tensor %s", QUOTED(stored.key));
}

// A copy that stores every element. Returns them.
static char *spell_out(Arena *arena, Tensor *copy, const Tensor *tensor) {
  char *elements = tensor_new(arena, copy, tensor->dtype, tensor->shape);
  size_t width = element_size(tensor->dtype);
  for (int64_t i = 0; elements && i < tensor->count; i++)
    memcpy(elements + (size_t)i * width, tensor_element(tensor, i), width);
  return elements;
}

static const void *all_elements(Arena *arena, const Tensor *tensor) {
  Tensor copy;
  return tensor->stored == tensor->count ? tensor->data : spell_out(arena, &copy, tensor);
}

// Where a slice lies in a tensor with this TensorShapeProto.
static bool place_slice(Context *context, Box *box, Str slice, Str shape) {
  Box whole;
  box_from_shape(&whole, shape);
  *box = whole;
  return slice.size == 0 ||
         (parse_slice(context, box, slice) &&
          (box_resolve(box, &whole) ||
           fail(context, STATUS_FAILED, "the slice %s lies outside its variable", QUOTED(slice))));
}

static bool apply_assignments(Arena *arena, Tensor *tensor, StoredTensor stored, Str slice) {
  Context *context = arena->context;
  CheckpointTensor whole;
  Box wanted, assigned;
  Tensor original = *tensor;
  char *elements = spell_out(arena, tensor, &original);
  if (!elements || !checkpoint_describe(stored.checkpoint, stored.key, &whole) ||
      !place_slice(context, &wanted, slice, whole.shape))
    return false;
  VEC(const Assignment *) pending = {0};
  for (const Assignment *at = stored.assigned; at; at = at->earlier)
    (void)vec_push(context, &pending, at);
  while (pending.count && keep_going(context)) {
    const Assignment *assignment = vec_pop(&pending);
    const char *values = all_elements(arena, &assignment->value);
    if (values && place_slice(context, &assigned, assignment->slice, whole.shape))
      box_copy(elements, &wanted, values, &assigned, element_size(tensor->dtype));
  }
  vec_free(context, &pending);
  return !failed(context);
}

static bool read_stored(Arena *arena, Tensor *tensor, StoredTensor stored, Str slice) {
  if (stored.assigned && str_equal(stored.assigned->slice, slice)) {
    *tensor = stored.assigned->value;
    return true;
  }
  return read_from_checkpoint(arena, tensor, stored, slice) &&
         (!stored.assigned || apply_assignments(arena, tensor, stored, slice));
}

static bool fits_declared_shape(Arena *arena, const Node *variable, Shape shape) {
  Attr attr = node_attr(variable, STR("shape"));
  Shape declared;
  if (!attr_is(attr, ATTR_SHAPE) || !attr_to_shape(arena, &declared, attr)) return true;
  // The oldest op cannot tell a scalar from an unknown shape.
  if (declared.rank < 0 || (declared.rank == 0 && node_is(variable, "Variable"))) return true;
  if (declared.rank != shape.rank) return false;
  for (int i = 0; i < shape.rank; i++)
    if (declared.dims[i] >= 0 && declared.dims[i] != shape.dims[i]) return false;
  return true;
}

static bool find_value(const Node *variable, Str key, StoredTensor *stored) {
  Graph *graph = variable->body->graph;
  *stored = graph_stored_tensor(graph, key);
  if (stored->checkpoint) return true;
  const Checkpoint *checkpoint = graph_checkpoint(graph);
  if (!checkpoint)
    return node_fail(variable, STATUS_FAILED,
                     "there is no checkpoint with its value; name one with use_checkpoint");
  return node_fail(variable, STATUS_FAILED,
                   "the checkpoint %s has no tensor %s; is it this model's?",
                   checkpoint_path(checkpoint), QUOTED(key));
}

static bool check_fit(Arena *arena, const Node *variable, Str key, const Tensor *tensor) {
  if (tensor->dtype == node_type(variable, "dtype") &&
      fits_declared_shape(arena, variable, tensor->shape))
    return !failed(arena->context);
  return node_fail(variable, STATUS_FAILED,
                   "the checkpoint's tensor %s has another type or shape; is it this model's?",
                   QUOTED(key));
}

bool read_restored(Arena *arena, const Node *variable, Restored restored, Tensor *tensor) {
  if (restored.override.node)
    return attr_to_tensor(arena, tensor, node_own_attr(restored.override.node, STR("value")));
  StoredTensor stored;
  return find_value(variable, restored.key, &stored) &&
         read_stored(arena, tensor, stored, restored.slice) &&
         check_fit(arena, variable, stored.key, tensor);
}

bool describe_restored(Arena *arena, const Node *variable, Restored restored, Tensor *tensor) {
  StoredTensor stored;
  CheckpointTensor whole;
  Box box;
  if (!find_value(variable, restored.key, &stored) ||
      !checkpoint_describe(stored.checkpoint, stored.key, &whole) ||
      !place_slice(arena->context, &box, restored.slice, whole.shape))
    return false;
  *tensor = (Tensor){.dtype = (DType)whole.dtype};
  return shape_copy(arena, &tensor->shape, (Shape){(int)box.rank, box.sizes}) &&
         check_fit(arena, variable, stored.key, tensor);
}

bool is_first_to_restore(Arena *arena, Map *seen, Restored restored) {
  Str both = arena_format(arena, "%.*s %.*s", (int)restored.key.size, restored.key.data,
                          (int)restored.slice.size, restored.slice.size ? restored.slice.data : "");
  MapEntry *entry = map_entry(arena->context, seen, both);
  return entry && !entry->number++;
}

static Str content_of(Arena *arena, const Tensor *tensor) {
  if (tensor->dtype != DT_STRING)
    return (Str){all_elements(arena, tensor), (size_t)tensor->count * element_size(tensor->dtype)};
  Buffer joined = {.context = arena->context};
  for (int64_t i = 0; i < tensor->count; i++)
    wire_put_varint(&joined, tensor_string(tensor, i).size);
  for (int64_t i = 0; i < tensor->count; i++) buffer_append(&joined, tensor_string(tensor, i));
  Str content = arena_copy(arena, buffer_str(&joined));
  buffer_free(&joined);
  return content;
}

bool stored_item(Arena *arena, CheckpointItem *item, Str key, StoredTensor stored) {
  *item = (CheckpointItem){key, stored.assigned ? NULL : stored.checkpoint, stored.key, {0}};
  Tensor tensor = {0};
  if (stored.assigned && read_stored(arena, &tensor, stored, STR("")))
    item->tensor = (CheckpointTensor){(int32_t)tensor.dtype, shape_encode(arena, tensor.shape),
                                      tensor.count, content_of(arena, &tensor)};
  return !failed(arena->context);
}
