// Copies the parts' GraphDefs into one, field by field. Each main graph goes into its part's scope.
// Functions have no scopes, so those whose names are taken get a number.
#include "model/join/part.h"

// String attributes by which nodes find each other, or the state that they share.
#define SCOPED_ATTRS                                                                               \
  STR("shared_name frame_name var_name _tpu_replicate _tpu_compilation_status _pivot_for_cluster")
// String attributes that hold one of the library's names.
#define LIBRARY_ATTRS                                                                              \
  STR("_gradient_op_type api_implements forward_function_name backward_function_name")
// The shared name that asks for a resource of one's own.
#define ANONYMOUS "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

typedef struct {
  Arena *arena;
  Rope *out;
  const Part *part;
  Map taken;   // The library's names in the parts so far.
  Map renamed; // From this part's to their new ones.
} Merge;

static void put_bytes(Merge *merge, uint32_t tag, Str bytes) {
  char header[WIRE_MAX_HEADER_SIZE];
  rope_copy(merge->out, (Str){header, wire_encode_header(header, tag, bytes.size)});
  rope_copy(merge->out, bytes);
}

// Whatever `mark` the name starts with stays in front.
static void put_scoped(Merge *merge, uint32_t tag, Str name, Str mark) {
  Str scope = merge->part->scope;
  size_t kept = str_starts_with(name, mark) ? mark.size : 0;
  char header[WIRE_MAX_HEADER_SIZE];
  Str pieces[] = {{header, wire_encode_header(header, tag, name.size + scope.size + 1)},
                  str_take(name, kept),
                  scope,
                  STR("/"),
                  str_drop(name, kept)};
  for (size_t i = 0; i < COUNT_OF(pieces); i++) rope_copy(merge->out, pieces[i]);
}

static void put_library_name(Merge *merge, const WireField *field) {
  const Str *renamed = map_get(&merge->renamed, field->bytes);
  if (renamed)
    put_bytes(merge, field->tag, *renamed);
  else
    rope_borrow(merge->out, field->whole);
}

// The messages on the way to a name.
typedef enum {
  MAIN_NODE,
  FUNCTION_NODE_DEF,
  MAIN_ATTR_ENTRY,
  ATTR_ENTRY,
  ATTR,
  ATTR_LIST,
  FUNCTION_ATTR_VALUE,
  SCOPED_ATTR,
  LIBRARY_ATTR,
  COLOCATION_ATTR,
  COLOCATION_LIST,
  LIBRARY,
  FUNCTION,
  SIGNATURE,
  GRADIENT,
  // These are no messages.
  NODE_NAME,
  COLOCATION,
  STATE_NAME,
  LIBRARY_NAME,
  UNCHANGED,
} Kind;

static const struct {
  Kind parent;
  uint32_t tag;
  Kind child;
} paths[] = {
    {MAIN_NODE, NODE_DEF_NAME, NODE_NAME},
    {MAIN_NODE, NODE_DEF_INPUT, NODE_NAME},
    {MAIN_NODE, NODE_DEF_OP, LIBRARY_NAME},
    {MAIN_NODE, NODE_DEF_ATTR, MAIN_ATTR_ENTRY},
    {FUNCTION_NODE_DEF, NODE_DEF_OP, LIBRARY_NAME},
    {FUNCTION_NODE_DEF, NODE_DEF_ATTR, ATTR_ENTRY},
    {ATTR, ATTR_VALUE_FUNC, FUNCTION_ATTR_VALUE},
    {ATTR, ATTR_VALUE_LIST, ATTR_LIST},
    {ATTR_LIST, ATTR_LIST_FUNC, FUNCTION_ATTR_VALUE},
    {FUNCTION_ATTR_VALUE, FUNC_ATTR_NAME, LIBRARY_NAME},
    {FUNCTION_ATTR_VALUE, FUNC_ATTR_ATTR, ATTR_ENTRY},
    {SCOPED_ATTR, ATTR_VALUE_STRING, STATE_NAME},
    {LIBRARY_ATTR, ATTR_VALUE_STRING, LIBRARY_NAME},
    {COLOCATION_ATTR, ATTR_VALUE_LIST, COLOCATION_LIST},
    {COLOCATION_LIST, ATTR_LIST_S, COLOCATION},
    {LIBRARY, LIBRARY_FUNCTION, FUNCTION},
    {LIBRARY, LIBRARY_GRADIENT, GRADIENT},
    {LIBRARY, LIBRARY_REGISTERED_GRADIENT, GRADIENT}, // Its two names have the same tags.
    {GRADIENT, GRADIENT_FUNCTION, LIBRARY_NAME},
    {GRADIENT, GRADIENT_OF_FUNCTION, LIBRARY_NAME},
    {FUNCTION, FUNCTION_SIGNATURE, SIGNATURE},
    {FUNCTION, FUNCTION_NODE, FUNCTION_NODE_DEF},
    {FUNCTION, FUNCTION_ATTR, ATTR_ENTRY},
    {SIGNATURE, OP_DEF_NAME, LIBRARY_NAME},
};

static Kind kind_of_field(Kind parent, Str message, uint32_t tag) {
  if ((parent == MAIN_ATTR_ENTRY || parent == ATTR_ENTRY) && tag == MAP_VALUE) {
    Str name = map_pair(message).key;
    if (parent == MAIN_ATTR_ENTRY && str_is(name, "_class")) return COLOCATION_ATTR;
    if (str_has_word(SCOPED_ATTRS, name)) return SCOPED_ATTR;
    return str_has_word(LIBRARY_ATTRS, name) ? LIBRARY_ATTR : ATTR;
  }
  for (size_t i = 0; i < COUNT_OF(paths); i++)
    if (paths[i].parent == parent && paths[i].tag == tag) return paths[i].child;
  return UNCHANGED;
}

// NOLINTNEXTLINE(misc-no-recursion): a message that was loaded is at most WIRE_MAX_DEPTH deep.
static void copy_fields(Merge *merge, Kind kind, Str message) {
  Str rest = message;
  for (WireField field; keep_going(merge->arena->context) && wire_next(&rest, &field);) {
    Kind inner = kind_of_field(kind, message, field.tag);
    if (inner < NODE_NAME) {
      RopeField copy = rope_begin_field(merge->out, field.tag);
      copy_fields(merge, inner, field.bytes);
      rope_end_field(merge->out, copy);
    } else if (inner == NODE_NAME || inner == COLOCATION) {
      put_scoped(merge, field.tag, field.bytes, inner == NODE_NAME ? STR("^") : STR("loc:@"));
    } else if (inner == STATE_NAME && field.bytes.size && !str_is(field.bytes, ANONYMOUS)) {
      put_scoped(merge, field.tag, field.bytes, STR(""));
    } else if (inner == LIBRARY_NAME) {
      put_library_name(merge, &field);
    } else {
      rope_borrow(merge->out, field.whole);
    }
  }
}

// Its functions, the interfaces that they implement, and the gradients that it registers.
static void list_library_names(Context *context, Str library, Map *names) {
  for (WireField field; wire_next(&library, &field);) {
    if (field.tag == LIBRARY_REGISTERED_GRADIENT)
      map_entry(context, names,
                wire_get_bytes(field.bytes, REGISTERED_GRADIENT_REGISTERED_OP_TYPE));
    if (field.tag != LIBRARY_FUNCTION) continue;
    map_entry(context, names,
              wire_get_bytes(wire_get_bytes(field.bytes, FUNCTION_SIGNATURE), OP_DEF_NAME));
    for (Str entry; wire_next_bytes(&field.bytes, FUNCTION_ATTR, &entry);)
      if (str_is(map_pair(entry).key, "api_implements"))
        map_entry(context, names, wire_get_bytes(map_pair(entry).value, ATTR_VALUE_STRING));
  }
}

static void choose_library_names(Merge *merge) {
  Context *context = merge->arena->context;
  Map own = {0};
  map_free(context, &merge->renamed);
  list_library_names(context, wire_get_bytes(merge->part->graph_def, GRAPH_LIBRARY), &own);
  for (size_t i = 0; i < own.entries.count && !failed(context); i++) {
    Str name = own.entries.items[i].key;
    MapEntry *clash = map_find(&merge->taken, name);
    Str *unique = ARENA_NEW(merge->arena, Str, 1);
    if (!unique) break;
    *unique = name;
    while (clash && !failed(context) &&
           (map_find(&merge->taken, *unique) || map_find(&own, *unique)))
      *unique =
          arena_format(merge->arena, "%.*s_%d", (int)name.size, name.data, (int)++clash->number);
    if (clash) map_put(context, &merge->renamed, name, unique);
    map_entry(context, &merge->taken, *unique);
  }
  map_free(context, &own);
}

// The oldest producer counts, since TensorFlow refuses an op that a later one had given up.
static void put_versions(Merge *merge, const Part *parts, size_t count) {
  uint64_t producer = UINT64_MAX, consumer = 0;
  for (size_t i = 0; i < count; i++) {
    Str versions = wire_get_bytes(parts[i].graph_def, GRAPH_VERSIONS);
    uint64_t its_producer = wire_get_value(versions, VERSIONS_PRODUCER);
    uint64_t its_consumer = wire_get_value(versions, VERSIONS_MIN_CONSUMER);
    if (its_producer < producer) producer = its_producer;
    if (its_consumer > consumer) consumer = its_consumer;
  }
  Buffer versions = {.context = merge->arena->context};
  if (producer) wire_put_value(&versions, VERSIONS_PRODUCER, producer);
  if (consumer) wire_put_value(&versions, VERSIONS_MIN_CONSUMER, consumer);
  if (versions.size) put_bytes(merge, GRAPH_VERSIONS, buffer_str(&versions));
  buffer_free(&versions);
}

bool parts_merge(Arena *arena, const Part *parts, size_t count, Rope *out) {
  Context *context = arena->context;
  Rope library = rope_new(context);
  Merge merge = {.arena = arena};
  for (size_t i = 0; i < count && !failed(context); i++) {
    merge.part = &parts[i];
    choose_library_names(&merge);
    merge.out = out;
    for (Str rest = parts[i].graph_def, node; wire_next_bytes(&rest, GRAPH_NODE, &node);) {
      RopeField copy = rope_begin_field(out, GRAPH_NODE);
      copy_fields(&merge, MAIN_NODE, node);
      rope_end_field(out, copy);
    }
    merge.out = &library;
    copy_fields(&merge, LIBRARY, wire_get_bytes(parts[i].graph_def, GRAPH_LIBRARY));
  }
  merge.out = out;
  if (library.size && !failed(context)) {
    RopeField field = rope_begin_field(out, GRAPH_LIBRARY);
    char *bytes = rope_extend(out, library.size);
    if (bytes) rope_flatten(&library, bytes);
    rope_end_field(out, field);
  }
  put_versions(&merge, parts, count);
  rope_free(&library);
  map_free(context, &merge.taken);
  map_free(context, &merge.renamed);
  return !failed(context);
}
