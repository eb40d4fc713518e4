#include "model/join/part.h"

#include "graph/references.h"
#include "graph/transaction.h"
#include "io/path.h"
#include "model/default_signature.h"
#include "model/entrances.h"
#include "model/narrow.h"
#include "model/objects.h"
#include "model/settle.h"
#include "model/startup.h"

Str scoped(Arena *arena, const Part *part, Str spelling) {
  bool is_control = str_starts_with(spelling, STR("^"));
  Str name = str_drop(spelling, is_control);
  return arena_format(arena, "%s%s/%.*s", is_control ? "^" : "", part->scope.data, (int)name.size,
                      name.data);
}

// The name of its folder or file, without an extension.
static Str choose_scope(Arena *arena, Map *taken, const Container *input) {
  Str name = path_name(input->folder.size ? input->folder.data : input->name.data);
  name = str_split(&name, '.');
  Str wanted = key_as_node_name(arena, name.size ? name : STR("model")), scope = wanted;
  while (!failed(arena->context)) {
    MapEntry *entry = map_entry(arena->context, taken, scope);
    if (!entry || entry->number++ == 0) break;
    scope = arena_format(arena, "%s_%d", wanted.data, (int)entry->number - 1);
  }
  return scope;
}

static const Signature *choose_signature(Arena *arena, Graph *graph, const char *const *wanted) {
  size_t count, own_count = 0;
  const Signature *all = graph_signatures(arena, graph, &count), *only = NULL;
  for (; *wanted; wanted++)
    if (signature_named(all, count, str_from(*wanted)))
      return signature_named(all, count, str_from(*wanted));
  if (signature_named(all, count, DEFAULT_SIGNATURE))
    return signature_named(all, count, DEFAULT_SIGNATURE);
  Buffer names = {.context = graph->context};
  for (size_t i = 0; i < count; i++) {
    if (str_equal(all[i].name, INIT_SIGNATURE)) continue;
    only = &all[i];
    buffer_format(&names, "%s%s", own_count++ ? ", " : "", QUOTED(only->name));
  }
  if (own_count == 0)
    fail(graph->context, STATUS_USAGE, "it has no outputs; set_signature names them");
  if (own_count > 1)
    fail(graph->context, STATUS_USAGE, "choose one of its signatures with --signature: %.*s",
         (int)names.size, names.data);
  buffer_free(&names);
  return failed(graph->context) ? NULL : only;
}

static void find_python_variables(Arena *arena, Part *part, const Signature *signature) {
  if (!graph_has_objects(part->source)) return;
  Tree *meta = meta_open(arena, part->source);
  size_t object_count;
  Tree **objects = objects_list(meta, &object_count);
  Entrances found = entrances_compare(part->source, meta, signature);
  part->variables = ARENA_NEW(arena, PythonVariable, found.capture_count + 1);
  for (size_t i = 0; i < found.capture_count && !failed(arena->context); i++) {
    const Node *node = found.captured_values[i].node;
    if (!node || !node_is_variable(node) || found.captured_objects[i] >= object_count) continue;
    const Tree *trainable = tree_get(tree_get(objects[found.captured_objects[i]], OBJECT_VARIABLE),
                                     SAVED_VARIABLE_TRAINABLE);
    part->variables[part->variable_count++] =
        (PythonVariable){scoped(arena, part, node->name), trainable && trainable->value};
  }
}

typedef struct {
  Arena *arena;
  const Part *part;
} Scoping;

static void scope_reference(void *data, Str spelling, unsigned reasons, Str *renamed) {
  (void)reasons;
  const Scoping *scoping = data;
  if (spelling.size) *renamed = scoped(scoping->arena, scoping->part, spelling);
}

static Tree *scoped_meta(Arena *arena, const Part *part) {
  Buffer message = {.context = arena->context};
  ReferenceVisitor visitor = {.on_node = scope_reference, .data = &(Scoping){arena, part}};
  visit_references(graph_meta(arena, part->source), &visitor, &message);
  Str copy = arena_copy(arena, buffer_str(&message));
  buffer_free(&message);
  return failed(arena->context) ? NULL : tree_parse(arena, copy);
}

// The model is read as it would be saved as a folder, and is then left as it was.
static void read_part(Arena *arena, Part *part, const char *const *signatures) {
  Graph *graph = part->source;
  Transaction trial = graph_begin(graph);
  model_settle(graph, CONTAINER_SAVED_MODEL);
  part->graph_def = graph_def_bytes(arena, graph);
  uint32_t node_count = graph->node_count;
  if (graph_make_servable(graph) && graph->document->container.format.kind != CONTAINER_SAVED_MODEL)
    graph_add_startup(graph);
  if (graph->main->nodes.count && vec_last(&graph->main->nodes)->id >= node_count)
    part->graph_def = graph_def_bytes(arena, graph);
  const Signature *signature =
      failed(arena->context) ? NULL : choose_signature(arena, graph, signatures);
  if (signature) {
    part->signature_name = signature->name;
    find_python_variables(arena, part, signature);
    part->meta = scoped_meta(arena, part);
    if (part->meta) meta_drop_objects(part->meta);
  }
  graph_rollback(graph, trial);
  if (failed(arena->context)) fail_within(arena->context, "%s", part->label);
}

static void check_is_used(Context *context, const Part *parts, size_t count, Str signature) {
  for (size_t i = 0; i < count; i++)
    if (str_equal(parts[i].signature_name, signature)) return;
  fail(context, STATUS_USAGE, "the signature %s applies to none of the models", QUOTED(signature));
}

Part *parts_read(Arena *arena, const JoinRequest *request) {
  Context *context = arena->context;
  Part *parts = ARENA_NEW(arena, Part, request->count);
  Map scopes = {0};
  for (size_t i = 0; i < request->count && !failed(context); i++) {
    const Container *input = &request->documents[i]->container;
    parts[i] = (Part){.source = document_main_graph(request->documents[i]),
                      .label = input->folder.size ? input->folder.data : input->name.data,
                      .scope = choose_scope(arena, &scopes, input)};
    if (!failed(context)) read_part(arena, &parts[i], request->signatures);
  }
  map_free(context, &scopes);
  for (const char *const *name = request->signatures; *name && !failed(context); name++)
    check_is_used(context, parts, request->count, str_from(*name));
  return failed(context) ? NULL : parts;
}
