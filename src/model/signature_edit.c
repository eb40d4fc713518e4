#include "model/signature_edit.h"

#define PYTHON_KEYWORDS                                                                            \
  STR("False None True and as assert async await break class continue def del elif else except "   \
      "finally for from global if import in is lambda nonlocal not or pass raise return try "      \
      "while with yield")

static bool is_letter(char byte) {
  return (byte & 0x80) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

Str python_parameter(Arena *arena, Str key) {
  Str name = arena_format(arena, "%s%.*s", key.size && is_letter(key.data[0]) ? "" : "arg_",
                          (int)key.size, key.data);
  char *text = (char *)name.data;
  for (size_t i = 0; i < name.size; i++)
    if (!is_letter(text[i]) && (text[i] < '0' || text[i] > '9')) text[i] = '_';
  return name;
}

static void check_keys(Tree *signature, uint32_t side, Str name) {
  Context *context = signature->arena->context;
  const char *role = side == SIGNATURE_INPUT ? "input" : "output";
  Map seen = {0};
  EACH_FIELD (entry, signature, side) {
    Str key = tree_string(entry, MAP_KEY);
    Str known_as = side == SIGNATURE_INPUT ? python_parameter(entry->arena, key) : key;
    Tree *other = failed(context) ? NULL : map_get(&seen, known_as);
    if (key.size == 0 || !utf8_is_valid(key))
      fail(context, STATUS_FAILED, "%s cannot be a key", QUOTED(key));
    else if (side == SIGNATURE_INPUT && str_has_word(PYTHON_KEYWORDS, key))
      fail(context, STATUS_FAILED,
           "%s cannot be an input's key, as Python reserves it and could not load the model",
           QUOTED(key));
    else if (other && str_equal(tree_string(other, MAP_KEY), key))
      fail(context, STATUS_FAILED, "signature %s would have two %ss %s", QUOTED(name), role,
           QUOTED(key));
    else if (other)
      fail(context, STATUS_FAILED, "Python could not tell the inputs %s and %s apart",
           QUOTED(tree_string(other, MAP_KEY)), QUOTED(key));
    if (failed(context) || !map_put(context, &seen, known_as, entry)) break;
  }
  map_free(context, &seen);
}

static bool store(Graph *graph, Tree *meta, Tree *signature, Str name) {
  if (failed(graph->context)) return false;
  check_keys(signature, SIGNATURE_INPUT, name);
  check_keys(signature, SIGNATURE_OUTPUT, name);
  EACH_FIELD (entry, signature, SIGNATURE_DEFAULTS)
    if (!tree_lookup(signature, SIGNATURE_INPUT, tree_string(entry, MAP_KEY))) tree_remove(entry);
  return meta_store(graph, meta);
}

static bool check_end(const SignatureEnd *end) {
  DType dtype = value_dtype(end->value);
  if (body_is_function(end->value.node->body))
    return node_fail(end->value.node, STATUS_FAILED,
                     "it is not in the main graph; expose brings a value out of its function");
  if (dtype == DT_INVALID || dtype == DT_RESOURCE)
    return node_fail(end->value.node, STATUS_FAILED, "it cannot be %s, as its type is %s",
                     QUOTED(end->key), dtype ? dtype_name(dtype) : "unknown");
  return true;
}

static void set_side(Tree *signature, uint32_t side, SignatureEnds ends) {
  if (ends.items) tree_clear(signature, side);
  for (size_t i = 0; ends.items && i < ends.count && check_end(&ends.items[i]); i++)
    tensor_info_describe(tree_insert(signature, side, ends.items[i].key), ends.items[i].value);
}

// A node's name may be one that Python reserves, or cannot tell from another.
static Str free_key(Arena *arena, Map *taken, Str key) {
  for (Str wanted = key; !failed(arena->context);) {
    Str parameter = python_parameter(arena, key);
    MapEntry *entry = parameter.data ? map_entry(arena->context, taken, parameter) : NULL;
    if (!entry || (entry->number++ == 0 && !str_has_word(PYTHON_KEYWORDS, key))) break;
    key = arena_format(arena, "%.*s_%d", (int)wanted.size, wanted.data, (int)entry->number);
  }
  return key;
}

// The signature's own keys come last, and so count most.
static Str *keys_by_node(Arena *arena, Graph *graph, const Signature *all, size_t count,
                         const Signature *own) {
  Str *keys = ARENA_NEW(arena, Str, graph->node_count + 1);
  for (size_t i = 0; keys && i <= count; i++) {
    const Signature *signature = i < count ? &all[i] : own;
    for (size_t j = 0; j < signature->input_count; j++)
      if (signature->inputs[j].value.node)
        keys[signature->inputs[j].value.node->id] = signature->inputs[j].key;
  }
  return keys;
}

static void add_needed_inputs(Graph *graph, Tree *signature, Str name) {
  Arena *arena = signature->arena;
  size_t count;
  const Signature *all = graph_signatures(arena, graph, &count);
  const Signature *own = signature_named(all, count, name);
  if (!own) return;
  Signature flat = signature_flatten(arena, graph, own);
  const Str *keys = keys_by_node(arena, graph, all, count, own);
  NodeList nodes = {0};
  Map taken = {0};
  for (size_t i = 0; i < own->input_count; i++) free_key(arena, &taken, own->inputs[i].key);
  signature_nodes(graph, &flat, &nodes);
  for (size_t i = 0; i < nodes.count && !failed(graph->context); i++) {
    Node *node = nodes.items[i];
    if (!node_must_be_fed(node)) continue;
    Str key = free_key(arena, &taken, keys[node->id].size ? keys[node->id] : node->name);
    tensor_info_describe(tree_insert(signature, SIGNATURE_INPUT, key), node_output(node, 0));
  }
  map_free(graph->context, &taken);
  vec_free(graph->context, &nodes);
}

static void check_fed_once(Graph *graph, Arena *arena, SignatureEnds inputs) {
  Map fed = {0};
  for (size_t i = 0; i < inputs.count && !failed(graph->context); i++) {
    const SignatureEnd *input = &inputs.items[i];
    Str id = arena_format(arena, "%u:%d", input->value.node->id, input->value.port);
    const SignatureEnd *other = id.data ? map_get(&fed, id) : NULL;
    if (other)
      node_fail(input->value.node, STATUS_FAILED, "it cannot be both of the inputs %s and %s",
                QUOTED(other->key), QUOTED(input->key));
    if (id.data) map_put(graph->context, &fed, id, (void *)input);
  }
  map_free(graph->context, &fed);
}

bool signature_set(Graph *graph, Str name, SignatureEnds inputs, SignatureEnds outputs) {
  if (name.size == 0 || !utf8_is_valid(name) || str_equal(name, INIT_SIGNATURE))
    return fail(graph->context, STATUS_FAILED, "%s cannot name a signature", QUOTED(name));
  Arena arena = {.context = graph->context};
  Tree *meta = meta_open_settled(&arena, graph);
  Tree *signature = tree_lookup(meta, META_GRAPH_SIGNATURE, name);
  if (!signature) signature = tree_insert(meta, META_GRAPH_SIGNATURE, name);
  // The other methods, classify and regress, prescribe their keys.
  if (inputs.items || outputs.items) tree_set(signature, SIGNATURE_METHOD, PREDICT_METHOD);
  check_fed_once(graph, &arena, inputs);
  set_side(signature, SIGNATURE_INPUT, inputs);
  set_side(signature, SIGNATURE_OUTPUT, outputs);
  if (!tree_first(signature, SIGNATURE_OUTPUT))
    fail(graph->context, STATUS_FAILED, "signature %s needs an output", QUOTED(name));
  if (store(graph, meta, signature, name) && !inputs.items) {
    add_needed_inputs(graph, signature, name);
    store(graph, meta, signature, name);
  }
  arena_free(&arena);
  return !failed(graph->context);
}

static void fail_on_missing_key(Graph *graph, Tree *signature, Str name, Str key) {
  Suggestion suggestion = {.wanted = key};
  EACH_FIELD (entry, signature, SIGNATURE_INPUT)
    suggestion_offer(&suggestion, tree_string(entry, MAP_KEY));
  EACH_FIELD (entry, signature, SIGNATURE_OUTPUT)
    suggestion_offer(&suggestion, tree_string(entry, MAP_KEY));
  fail(graph->context, STATUS_FAILED, "signature %s has no key %s%s", QUOTED(name), QUOTED(key),
       HINT(&suggestion));
}

bool signature_rename_keys(Graph *graph, Str name, const Str *from, const Str *to, size_t count) {
  static const uint32_t maps[] = {SIGNATURE_INPUT, SIGNATURE_OUTPUT, SIGNATURE_DEFAULTS};
  Context *context = graph->context;
  Arena arena = {.context = context};
  Tree *meta = meta_open(&arena, graph), *signature = signature_find(graph, meta, name);
  Map new_keys = {0};
  for (size_t i = 0; i < count && !failed(context); i++) {
    if (!tree_lookup(signature, SIGNATURE_INPUT, from[i]) &&
        !tree_lookup(signature, SIGNATURE_OUTPUT, from[i]))
      fail_on_missing_key(graph, signature, name, from[i]);
    if (map_get(&new_keys, from[i]))
      fail(context, STATUS_FAILED, "the key %s is renamed twice", QUOTED(from[i]));
    map_put(context, &new_keys, from[i], (void *)&to[i]);
  }
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    EACH_FIELD (entry, signature, maps[i]) {
      const Str *key = map_get(&new_keys, tree_string(entry, MAP_KEY));
      if (key) tree_set(entry, MAP_KEY, *key);
    }
  tree_set(signature, SIGNATURE_METHOD, PREDICT_METHOD);
  store(graph, meta, signature, name);
  map_free(context, &new_keys);
  arena_free(&arena);
  return !failed(context);
}

bool signatures_drop_input(Graph *graph, const Node *node) {
  Arena arena = {.context = graph->context};
  Tree *meta = meta_open(&arena, graph);
  EACH_FIELD (named, meta, META_GRAPH_SIGNATURE) {
    Tree *signature = tree_get(named, MAP_VALUE);
    EACH_FIELD (entry, signature, SIGNATURE_INPUT)
      if (meta_node(graph, tree_string(tree_get(entry, MAP_VALUE), TENSOR_INFO_NAME)) == node)
        signature_remove_input(signature, tree_string(entry, MAP_KEY));
  }
  meta_store(graph, meta);
  arena_free(&arena);
  return !failed(graph->context);
}
