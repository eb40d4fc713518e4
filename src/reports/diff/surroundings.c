// How what surrounds two graphs' nodes differs: versions, signatures, collections and the like.
#include "format/fields.h"
#include "format/schema.h"
#include "graph/document.h"
#include "graph/meta.h"
#include "io/file.h"
#include "io/path.h"
#include "model/companions.h"
#include "proto/saved_model.pb-c.h"
#include "reports/diff/comparison.h"

#include <inttypes.h>

typedef struct {
  Aspect aspect;
  Str name;
  Str text;        // What is shown of it.
  uint64_t digest; // Of what is not.
} Part;

typedef struct {
  Comparison *comparison;
  NamedList *parts;
} Listing;

// The same for messages that differ only in the order of their fields and of their maps' entries.
// NOLINTNEXTLINE(misc-no-recursion): a checked message is at most WIRE_MAX_DEPTH deep.
static uint64_t digest_of(const MessageSchema *schema, Str message) {
  uint64_t sum = 0, counts[SCHEMA_MAX_FIELDS] = {0};
  for (WireField field; wire_next(&message, &field);) {
    const FieldSchema *known = schema_field_for_tag(schema, field.tag);
    const MessageSchema *inner = known && field_is_message(known) ? known->descriptor : NULL;
    bool has_order = known && !(inner && schema_is_map_entry(inner));
    uint64_t words[] = {field.tag, has_order ? counts[known - schema->fields]++ : 0,
                        inner ? digest_of(inner, field.bytes) : str_hash(field.whole)};
    sum += str_hash(RAW_BYTES(words));
  }
  return sum;
}

// Its text is what the comparison's buffer holds.
static void add_part(const Listing *listing, Aspect aspect, Str name, uint64_t digest) {
  Comparison *comparison = listing->comparison;
  Part *part = arena_alloc(&comparison->scratch, sizeof *part);
  if (!part) return;
  *part = (Part){aspect, arena_copy(&comparison->diff->arena, name),
                 comparison_take_text(comparison), digest};
  buffer_push(&comparison->text, (char)aspect);
  buffer_append(&comparison->text, name);
  Named named = {.name = comparison_take_text(comparison), .item = part};
  (void)vec_push(comparison->context, listing->parts, named);
}

static void add_named(const Listing *listing, Aspect aspect, Str name, Str value, uint64_t digest) {
  buffer_append_printable(&listing->comparison->text, value);
  add_part(listing, aspect, name, digest);
}

static void list_graph_def(const Listing *listing, const Graph *graph) {
  Str versions = wire_get_bytes(graph->other_fields, GRAPH_VERSIONS), entry;
  buffer_format(&listing->comparison->text, "producer %" PRId32 ", min_consumer %" PRId32,
                (int32_t)wire_get_value(versions, VERSIONS_PRODUCER),
                (int32_t)wire_get_value(versions, VERSIONS_MIN_CONSUMER));
  add_part(listing, ASPECT_VERSIONS, STR(""), 0);
  for (Str rest = graph->library; wire_next_bytes(&rest, LIBRARY_GRADIENT, &entry);)
    add_named(listing, ASPECT_GRADIENT, wire_get_bytes(entry, GRADIENT_FUNCTION),
              wire_get_bytes(entry, GRADIENT_OF_FUNCTION), 0);
  for (Str rest = graph->library; wire_next_bytes(&rest, LIBRARY_REGISTERED_GRADIENT, &entry);)
    add_named(listing, ASPECT_GRADIENT,
              wire_get_bytes(entry, REGISTERED_GRADIENT_REGISTERED_OP_TYPE),
              wire_get_bytes(entry, REGISTERED_GRADIENT_GRADIENT_FUNC), 0);
}

static void list_tensors(const Listing *listing, Str signature, const char *role,
                         const SignatureTensor *tensors, size_t count) {
  Comparison *comparison = listing->comparison;
  Buffer *text = &comparison->text;
  for (const SignatureTensor *tensor = tensors; tensor < tensors + count; tensor++) {
    Str name = arena_format(&comparison->scratch, "%.*s %s %.*s", (int)signature.size,
                            signature.data, role, (int)tensor->key.size, tensor->key.data);
    buffer_append_printable(text, tensor->tensor.size ? tensor->tensor : STR("(composite)"));
    buffer_format(text, " %s", dtype_name(tensor->dtype));
    shape_print(text, tensor->shape);
    add_part(listing, ASPECT_SIGNATURE, name,
             digest_of(&tensorflow__tensor_info__descriptor, tensor->message));
  }
}

static void list_signatures(const Listing *listing, Graph *graph) {
  size_t count;
  const Signature *signatures = graph_signatures(&listing->comparison->scratch, graph, &count);
  for (size_t i = 0; i < count; i++) {
    const Signature *signature = &signatures[i];
    add_named(listing, ASPECT_SIGNATURE, signature->name,
              signature->method.size ? signature->method : STR("(no method)"), 0);
    list_tensors(listing, signature->name, "input", signature->inputs, signature->input_count);
    list_tensors(listing, signature->name, "output", signature->outputs, signature->output_count);
  }
}

static void print_item_count(Buffer *out, Str list, const char *noun) {
  size_t count = 0;
  for (Str item; wire_next_bytes(&list, LIST_ITEM, &item);) count++;
  buffer_format(out, "%zu %s%s", count, noun, plural(count));
}

static void list_meta_field(const Listing *listing, const WireField *field) {
  Buffer *text = &listing->comparison->text;
  const FieldSchema *known =
      schema_field_for_tag(&tensorflow__meta_graph_def__descriptor, field->tag);
  if (!known || !field_is_message(known)) return;
  Str message = field->bytes;
  uint64_t digest = digest_of(known->descriptor, message);
  if (field->tag == META_GRAPH_COLLECTION) {
    MapPair pair = map_pair(message);
    WireField list = {0};
    wire_next(&pair.value, &list);
    print_item_count(text, list.bytes, "item");
    add_part(listing, ASPECT_COLLECTION, pair.key, digest);
  } else if (field->tag == META_GRAPH_SAVER) {
    buffer_format(text, "saves by %s, restores by %s",
                  QUOTED(wire_get_bytes(message, SAVER_SAVE_TENSOR_NAME)),
                  QUOTED(wire_get_bytes(message, SAVER_RESTORE_OP)));
    add_part(listing, ASPECT_SAVER, STR(""), digest);
  } else if (field->tag == META_GRAPH_ASSET) {
    add_named(listing, ASPECT_ASSET, wire_get_bytes(message, ASSET_FILE_NAME),
              wire_get_bytes(wire_get_bytes(message, ASSET_TENSOR_INFO), TENSOR_INFO_NAME), digest);
  } else if (field->tag == META_GRAPH_OBJECT_GRAPH) {
    print_item_count(text, message, "object");
    add_part(listing, ASPECT_OBJECT_GRAPH, STR(""), digest);
  }
}

static void list_meta_graph(const Listing *listing, Graph *graph) {
  Str meta = graph_meta(&listing->comparison->scratch, graph), tag;
  for (Str rest = wire_get_bytes(meta, META_GRAPH_INFO);
       wire_next_bytes(&rest, META_INFO_TAG, &tag);)
    add_named(listing, ASPECT_TAG, tag, STR(""), 0);
  for (WireField field; wire_next(&meta, &field);) list_meta_field(listing, &field);
  list_signatures(listing, graph);
}

// A file that is missing or may not be read has nothing to compare.
static void list_asset_files(const Listing *listing, Graph *graph) {
  Comparison *comparison = listing->comparison;
  Context *context = comparison->context;
  Map names = {0};
  list_asset_names(context, &names, graph->meta_graph);
  for (size_t i = 0; i < names.entries.count && !failed(context); i++) {
    Str name = names.entries.items[i].key;
    const char *path = document_asset_path(&comparison->scratch, graph->document, name);
    if (context->status == STATUS_DECLINED) clear_error(context);
    FileBytes file = {0};
    if (!path || !path_exists(path) || path_is_folder(path) ||
        !file_read(context, &file, path, graph->document->may_map_files))
      continue;
    buffer_format(&comparison->text, "%zu byte%s", file.bytes.size, plural(file.bytes.size));
    add_part(listing, ASPECT_ASSET,
             arena_format(&comparison->scratch, "assets/%.*s", (int)name.size, name.data),
             str_hash(file.bytes));
    file_free(context, &file);
  }
  map_free(context, &names);
}

static void on_part_pair(void *data, void *old_part, void *new_part) {
  const Part *before = old_part, *after = new_part, *either = after ? after : before;
  Difference difference = {.aspect = either->aspect, .name = either->name};
  if (before) difference.before = before->text;
  if (after) difference.after = after->text;
  if (before && after && str_equal(before->text, after->text)) {
    if (before->digest == after->digest) return;
    difference.detail = STR("the contents differ");
  }
  comparison_add(data, difference);
}

void compare_surroundings(Comparison *comparison, Graph *before, Graph *after) {
  Graph *graphs[] = {before, after};
  NamedList lists[2] = {0};
  for (size_t side = 0; side < 2; side++) {
    Listing listing = {comparison, &lists[side]};
    list_graph_def(&listing, graphs[side]);
    if (before->meta_graph.size && after->meta_graph.size) list_meta_graph(&listing, graphs[side]);
    if (before->document->container.folder.size && after->document->container.folder.size)
      list_asset_files(&listing, graphs[side]);
  }
  pair_by_name(comparison->context, lists, on_part_pair, comparison);
}
