// Makes inputs constants.
#include "base/suggest.h"
#include "eval/convert.h"
#include "eval/npy.h"
#include "graph/build.h"
#include "graph/keep.h"
#include "graph/replace.h"
#include "model/signature_edit.h"
#include "rewrite/pass.h"
#include "shapes/shapes.h"

#define BLANKS STR(" \t\r\n")

enum { INPUT, VALUE, SIGNATURE };

static const ParamSpec params[] = {
    [INPUT] = {"input", PARAM_LIST, "The keys of signatures' inputs, or placeholders' names."},
    [VALUE] = {"value", PARAM_LIST,
               "For each input: a scalar, a list as in [[1, 2], [3, 4]], or a .npy file.",
               .holds_tensors = true},
    [SIGNATURE] = {"signature", PARAM_STRING, "The signature whose keys count. By default, all.",
                   .is_optional = true},
};

typedef struct {
  Graph *graph;
  Arena arena;
  const Signature *signatures;
  size_t signature_count;
  NodeList inputs; // Those of one name.
} Binder;

// ---- Values

// The text up to the first comma that is in neither brackets nor quotes.
static Str take_item(Str *rest) {
  size_t size = 0;
  char quote = 0;
  for (int depth = 0; size < rest->size; size++) {
    char byte = rest->data[size];
    if (byte == '"' || byte == '\'') quote = (char)(quote == byte ? 0 : quote ? quote : byte);
    if (quote) continue;
    depth += (byte == '[') - (byte == ']');
    if (byte == ',' && depth == 0) break;
  }
  Str item = str_trim(str_take(*rest, size), BLANKS);
  *rest = str_drop(*rest, size < rest->size ? size + 1 : size);
  return item;
}

static Str *split_items(Arena *arena, Str text, size_t *count) {
  *count = 0;
  for (Str rest = text = str_trim(text, BLANKS); rest.size; take_item(&rest)) ++*count;
  Str *items = ARENA_NEW(arena, Str, *count + 1);
  for (size_t i = 0; items && i < *count; i++) items[i] = take_item(&text);
  return items;
}

// Without one of the `pairs` of marks, if it encloses the text.
static Str unwrap(Str text, const char *pairs) {
  for (; *pairs && text.size >= 2; pairs += 2)
    if (text.data[0] == pairs[0] && text.data[text.size - 1] == pairs[1])
      return (Str){text.data + 1, text.size - 2};
  return text;
}

static bool parse_strings(Arena *arena, Tensor *tensor, Shape wanted, Str text) {
  if (wanted.rank != 1) return tensor_parse(arena, tensor, DT_STRING, unwrap(text, "''\"\""));
  size_t count;
  const Str *items = split_items(arena, unwrap(str_trim(text, BLANKS), "[]"), &count);
  Str *elements = tensor_new(arena, tensor, DT_STRING, (Shape){1, (int64_t[]){(int64_t)count}});
  for (size_t i = 0; items && elements && i < count; i++) elements[i] = unwrap(items[i], "''\"\"");
  return !failed(arena->context);
}

static bool parse(Arena *arena, Tensor *tensor, DType dtype, Shape wanted, Str text) {
  if (str_starts_with(text, NPY_MAGIC))
    return npy_decode(arena, tensor, text) && tensor_convert(arena, tensor, dtype);
  if (dtype == DT_STRING) return parse_strings(arena, tensor, wanted, text);
  Str rest = text = unwrap(str_trim(text, BLANKS), "()");
  take_item(&rest);
  if (rest.size) text = arena_format(arena, "[%.*s]", (int)text.size, text.data);
  return text.data && tensor_parse(arena, tensor, dtype, text);
}

// A scalar fills a shape that is known.
static bool fit(Arena *arena, Tensor *tensor, Shape wanted) {
  if (tensor->shape.rank == 0 && shape_element_count(wanted) > 0)
    *tensor = (Tensor){tensor->dtype, wanted, shape_element_count(wanted), 1, tensor->data};
  bool fits = wanted.rank < 0 || wanted.rank == tensor->shape.rank;
  for (int i = 0; fits && i < wanted.rank; i++)
    fits = wanted.dims[i] < 0 || wanted.dims[i] == tensor->shape.dims[i];
  if (fits) return true;
  Buffer text = {.context = arena->context};
  shape_print(&text, tensor->shape);
  buffer_append(&text, STR(", but the input has "));
  shape_print(&text, wanted);
  fail(arena->context, STATUS_USAGE, "it has the shape %.*s", (int)text.size, text.data);
  buffer_free(&text);
  return false;
}

// ---- Inputs

static void add_input(Binder *binder, Value value, Str name) {
  Context *context = binder->graph->context;
  if (!value.node || node_output_count(value.node) != 1)
    fail(context, STATUS_DECLINED, "the input %s is not the one output of a node", QUOTED(name));
  for (size_t i = 0; i < binder->inputs.count; i++)
    if (binder->inputs.items[i] == value.node) return;
  (void)vec_push(context, &binder->inputs, value.node);
}

static bool find_inputs(Binder *binder, Str name, const Param *only) {
  Graph *graph = binder->graph;
  Value named = body_value(graph->main, name);
  Suggestion suggestion = {.wanted = name};
  binder->inputs.count = 0;
  for (size_t i = 0; i < binder->signature_count; i++) {
    const Signature *signature = &binder->signatures[i];
    if (only->is_set && !str_equal(signature->name, only->text)) continue;
    for (size_t j = 0; j < signature->input_count; j++) {
      suggestion_offer(&suggestion, signature->inputs[j].key);
      if (str_equal(signature->inputs[j].key, name))
        add_input(binder, signature->inputs[j].value, name);
    }
  }
  if (!binder->inputs.count && named.node) {
    if (!node_is_placeholder(named.node) && !(named.node->flags & NODE_FED))
      return node_fail(named.node, STATUS_DECLINED,
                       "it is not an input; prune with -D inputs= makes it one");
    add_input(binder, node_output(named.node, 0), name);
  }
  if (binder->inputs.count) return !failed(graph->context);
  EACH_NODE (node, graph->main)
    if (node_is_placeholder(node)) suggestion_offer(&suggestion, node->name);
  return fail(graph->context, STATUS_FAILED, "there is no input %s%s", QUOTED(name),
              HINT(&suggestion));
}

static void replace_input(Graph *graph, Node *input, const Tensor *tensor) {
  unsigned reasons = node_keep_reasons(input);
  if (reasons & (KEEP_SAVER | KEEP_ASSET)) {
    node_fail(input, STATUS_DECLINED, "the loader feeds it the path of a file");
    return;
  }
  // Whatever keeps the name keeps it again afterwards, though no longer as one that is fed.
  Arena arena = {.context = graph->context};
  signatures_drop_input(graph, input);
  const Tree *meta = meta_open(&arena, graph);
  node_release(graph, input, ~0U);
  Node *fallback = node_input(input, 0).node;
  Value constant = constant_add(graph, (NodeSpec){.beside = input}, tensor);
  if (constant.node && node_replace(graph, input, constant.node)) {
    if (reasons & KEEP_ASKED) graph_keep(graph, constant.node->name);
    meta_store(graph, meta);
    if (fallback && !node_is_placeholder(fallback)) node_remove_unused(graph, fallback);
  }
  arena_free(&arena);
}

static void bind(Binder *binder, Str name, Str text) {
  Context *context = binder->graph->context;
  for (size_t i = 0; i < binder->inputs.count && !failed(context); i++) {
    Value input = node_output(binder->inputs.items[i], 0);
    Shape shape = value_shape(input);
    Tensor tensor;
    if (!node_is_live(input.node))
      fail(context, STATUS_USAGE, "the input %s is named twice", QUOTED(name));
    else if (parse(&binder->arena, &tensor, dtype_base(value_dtype(input)), shape, text) &&
             fit(&binder->arena, &tensor, shape))
      replace_input(binder->graph, input.node, &tensor);
    else
      fail_within(context, "the value for %s", QUOTED(name));
  }
}

static bool run(Graph *graph, const Param *values) {
  Context *context = graph->context;
  const Param *names = &values[INPUT], *only = &values[SIGNATURE];
  if (!graph_is_written(graph) || (only->is_set && signature_is_elsewhere(graph, only->text)))
    return !failed(context);
  Binder binder = {graph, .arena = {.context = context}};
  if (only->is_set) signature_find(graph, meta_open(&binder.arena, graph), only->text);
  binder.signatures = graph_signatures(&binder.arena, graph, &binder.signature_count);
  size_t count = values[VALUE].item_count;
  const Str *texts = values[VALUE].items;
  if (count == 1 && names->item_count > 1 && !str_starts_with(texts[0], NPY_MAGIC))
    texts = split_items(&binder.arena, texts[0], &count);
  if (count != names->item_count || count == 0)
    fail(context, STATUS_USAGE, "there are %zu value%s for %zu input%s: give one for each", count,
         plural(count), names->item_count, plural(names->item_count));
  for (size_t i = 0; i < count && !failed(context); i++)
    if (find_inputs(&binder, names->items[i], only)) bind(&binder, names->items[i], texts[i]);
  vec_free(context, &binder.inputs);
  arena_free(&binder.arena);
  return !failed(context);
}

const Pass pass_bind_input = {
    .name = "bind_input",
    .doc = "Makes a placeholder or a signature's input a constant, and takes it out of the "
           "signatures. Run inference afterwards, to fold the branches that it steered.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
