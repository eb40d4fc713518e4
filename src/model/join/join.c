#include "model/join/join.h"

#include "graph/build.h"
#include "graph/keep.h"
#include "model/join/part.h"
#include "model/narrow.h"
#include "model/saver.h"
#include "model/signature_edit.h"
#include "model/sweep.h"
#include "shapes/run_check.h"

// The MetaInfoDef: the tag for serving, and the definitions of the ops that the parts brought.
static Str merge_info(Arena *arena, const Part *parts, size_t count) {
  Tree *info = tree_parse(arena, STR("")), *ops = tree_add(info, META_INFO_OP_LIST, STR(""));
  tree_add(info, META_INFO_TAG, STR("serve"));
  Map listed = {0};
  for (size_t i = 0; i < count; i++) {
    Tree *own = tree_get(parts[i].meta, META_GRAPH_INFO);
    const Tree *is_stripped = tree_get(own, META_INFO_STRIPPED_DEFAULT_ATTRS);
    if (is_stripped && is_stripped->value) tree_set_number(info, is_stripped->tag, true);
    EACH_FIELD (op, tree_get(own, META_INFO_OP_LIST), OP_LIST_OP) {
      MapEntry *entry = map_entry(arena->context, &listed, wire_get_bytes(op->bytes, OP_DEF_NAME));
      if (entry && !entry->number++) tree_add(ops, OP_LIST_OP, op->bytes);
    }
  }
  map_free(arena->context, &listed);
  return tree_encode(info);
}

// A GraphDef if all the parts are, and otherwise a SavedModel.
static void encode_side_by_side(Arena *arena, const Part *parts, size_t count, Str info,
                                Rope *out) {
  bool are_plain = true;
  for (size_t i = 0; i < count; i++)
    are_plain &= parts[i].source->document->container.format.kind == CONTAINER_GRAPH_DEF;
  if (are_plain) {
    parts_merge(arena, parts, count, out);
    return;
  }
  static const char first_version[] = {SAVED_MODEL_SCHEMA_VERSION, 1};
  rope_borrow(out, (Str){first_version, sizeof first_version});
  RopeField meta_graph = rope_begin_field(out, SAVED_MODEL_META_GRAPH);
  RopeField field = rope_begin_field(out, META_GRAPH_INFO);
  rope_borrow(out, info);
  rope_end_field(out, field);
  field = rope_begin_field(out, META_GRAPH_GRAPH);
  parts_merge(arena, parts, count, out);
  rope_end_field(out, field);
  rope_end_field(out, meta_graph);
}

static Document *load_side_by_side(Arena *arena, const Part *parts, size_t count, Str info) {
  Context *context = arena->context;
  Rope message = rope_new(context);
  encode_side_by_side(arena, parts, count, info, &message);
  if (message.size > WIRE_MAX_SIZE)
    fail(context, STATUS_FAILED,
         "the joined graph would pass protobuf's limit of 2 GiB; join models whose weights are "
         "variables");
  Arena bytes = {.context = context};
  Str flat = {failed(context) ? NULL : arena_alloc(&bytes, message.size + 1), message.size};
  if (flat.data) rope_flatten(&message, (char *)flat.data);
  rope_free(&message);
  Document *document = flat.data ? document_from_bytes(context, parts[0].source->registry, flat,
                                                       "the joined model", true)
                                 : NULL;
  arena_free(&bytes);
  return document;
}

// In a function, a resource without a shared name may go by its node's name, which has no scope.
static void keep_local_state_apart(Joining *joining) {
  Body *function = graph_next_body(joining->graph->main);
  for (const Part *part = joining->parts; part < joining->parts + joining->count; part++) {
    Str library = wire_get_bytes(part->graph_def, GRAPH_LIBRARY);
    for (Str item; function && wire_next_bytes(&library, LIBRARY_FUNCTION, &item);
         function = graph_next_body(function))
      EACH_NODE (node, function)
        if (!node->input_count && node_bool(node, "use_node_name_sharing") &&
            !node_string(node, "shared_name").size)
          node_set_attr(joining->graph, node, STR("shared_name"),
                        attr_string(scoped(joining->arena, part, node->name)));
  }
}

static const Part *part_of(const Joining *joining, const Node *node) {
  Str name = node->name, scope = str_split(&name, '/');
  const Part *part = joining->parts;
  while (part + 1 < joining->parts + joining->count && !str_equal(part->scope, scope)) part++;
  return part;
}

// A model without its variables' values would load, and then fail or answer at random.
static void check_can_run(Joining *joining, const Signature *signature) {
  Graph *graph = joining->graph;
  NodeList nodes = {0};
  uint8_t *is_filled = ARENA_NEW(joining->arena, uint8_t, graph->node_count + 1);
  meta_restorers(graph, joining->meta, &nodes);
  meta_initializers(graph, joining->meta, &nodes);
  Signature flat = signature_flatten(joining->arena, graph, signature);
  if (mark_ancestors(graph->context, &nodes, is_filled, true))
    signature_nodes(graph, &flat, &nodes);
  for (size_t i = 0; i < nodes.count && !failed(graph->context); i++) {
    const Node *node = nodes.items[i];
    const Part *part = part_of(joining, node);
    if (node_is_variable(node) && !is_filled[node->id])
      fail(graph->context, STATUS_FAILED,
           "%s comes without a value for its variable %s; name its SavedModel's folder, or first "
           "run freeze_variables with -D checkpoint=PATH",
           part->label, QUOTED(str_drop(node->name, part->scope.size + 1)));
  }
  vec_free(graph->context, &nodes);
}

// Callers of a plain graph have no signature, so each end's node is called as its key is.
static void name_end(Joining *joining, Tree *infos, uint32_t side, const SignatureTensor *end) {
  Graph *graph = joining->graph;
  Value value = end->value;
  Node *node = value.node;
  Str name = key_as_node_name(joining->arena, end->key);
  if (!node || !name.data || body_node(graph->main, name)) return;
  Str unscoped = node->name;
  str_split(&unscoped, '/');
  if (side == SIGNATURE_INPUT ? node_output_count(node) == 1 : str_equal(unscoped, name))
    node_rename(graph, node, name);
  else if (side == SIGNATURE_OUTPUT)
    value = node_output(identity_add(graph, value, name), 0);
  // The part's signature may know more than inference can find again.
  if (!failed(graph->context) && end->shape.rank >= 0 && node_is(value.node, "Identity"))
    node_set_attr(graph, value.node, STR("_output_shapes"),
                  attr_list(joining->arena, (Attr[]){attr_shape(joining->arena, end->shape)}, 1));
  if (!failed(graph->context)) tensor_info_set_value(tree_lookup(infos, side, end->key), value);
}

static void name_ends(Joining *joining, const Signature *signature) {
  Tree *infos = tree_lookup(joining->meta, META_GRAPH_SIGNATURE, signature->name);
  for (size_t i = 0; i < signature->input_count; i++)
    name_end(joining, infos, SIGNATURE_INPUT, &signature->inputs[i]);
  for (size_t i = 0; i < signature->output_count; i++)
    name_end(joining, infos, SIGNATURE_OUTPUT, &signature->outputs[i]);
}

static void assemble(Joining *joining, const JoinRequest *request) {
  Graph *graph = joining->graph;
  keep_local_state_apart(joining);
  if (!parts_connect(joining, request->connections)) return;
  size_t count;
  const Signature *signature = graph_signatures(joining->arena, graph, &count);
  if (!parts_share_startup(joining)) return;
  check_can_run(joining, signature);
  meta_store(graph, joining->meta);
  if (!failed(graph->context)) name_ends(joining, signature);
  saver_narrow(graph, joining->meta);
  meta_store_and_sweep(graph, joining->meta, true);
}

Document *join_documents(const JoinRequest *request) {
  Context *context = request->documents[0]->context;
  Arena arena = {.context = context};
  Joining joining = {&arena, .parts = parts_read(&arena, request), .count = request->count};
  Str info = joining.parts ? merge_info(&arena, joining.parts, joining.count) : (Str){0};
  Document *joined =
      failed(context) ? NULL : load_side_by_side(&arena, joining.parts, joining.count, info);
  if (joined) {
    Graph *graph = joining.graph = document_main_graph(joined);
    joining.meta = tree_parse(&arena, STR(""));
    tree_add(joining.meta, META_GRAPH_INFO, info);
    RunCheck check = run_check_begin(graph);
    Transaction transaction = graph_begin(graph);
    graph->edits_keep_shapes = true; // An input's shape can only become better known.
    assemble(&joining, request);
    if (!failed(context)) graph_verify_edits(graph, transaction);
    run_check_end(&check, transaction);
    graph_end(graph, transaction);
  }
  arena_free(&arena);
  if (!failed(context)) return joined;
  document_free(joined);
  return NULL;
}
