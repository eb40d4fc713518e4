// Decides which value feeds each input of each part, and makes a signature of the other ends.
#include "graph/build.h"
#include "graph/keep.h"
#include "graph/replace.h"
#include "graph/transaction.h"
#include "model/join/part.h"
#include "model/signature_edit.h"
#include "shapes/dims.h"
#include "shapes/shapes.h"

enum { MOST_LISTED_KEYS = 8 };

// An input or an output of a part's signature, or another value that a connection names.
typedef struct End {
  const Part *part;
  SignatureTensor tensor;
  const struct End *source; // What feeds an input.
  bool is_taken;            // Whether an output feeds one.
} End;

typedef VEC(End *) Ends;

typedef struct {
  Ends inputs, outputs;
} Interface;

typedef struct {
  Joining *joining;
  Arena *arena;
  Graph *graph;
  Interface *interfaces; // One for each part.
} Wiring;

static End *new_end(Wiring *wiring, size_t part, SignatureTensor tensor) {
  End *end = ARENA_NEW(wiring->arena, End, 1);
  if (end) *end = (End){.part = &wiring->joining->parts[part], .tensor = tensor};
  return end;
}

static void add_ends(Wiring *wiring, Ends *ends, size_t part, const SignatureTensor *tensors,
                     size_t count) {
  for (size_t i = 0; i < count && !failed(wiring->graph->context); i++)
    (void)vec_push(wiring->graph->context, ends, new_end(wiring, part, tensors[i]));
}

// The joined graph can tell the values of the parts' signatures while it has those as its own.
static void read_interfaces(Wiring *wiring) {
  const Joining *joining = wiring->joining;
  Tree *meta = tree_parse(wiring->arena, STR(""));
  for (size_t i = 0; i < joining->count; i++) {
    const Part *part = &joining->parts[i];
    Tree *entry = tree_add(meta, META_GRAPH_SIGNATURE, STR(""));
    tree_add(entry, MAP_KEY, part->scope);
    tree_add(entry, MAP_VALUE,
             tree_encode(tree_lookup(part->meta, META_GRAPH_SIGNATURE, part->signature_name)));
  }
  Transaction trial = graph_begin(wiring->graph);
  size_t count = 0;
  const Signature *all = meta_store(wiring->graph, meta)
                             ? graph_signatures(wiring->arena, wiring->graph, &count)
                             : NULL;
  graph_rollback(wiring->graph, trial);
  for (size_t i = 0; all && i < joining->count; i++) {
    const Signature *its = signature_named(all, count, joining->parts[i].scope);
    add_ends(wiring, &wiring->interfaces[i].inputs, i, its->inputs, its->input_count);
    add_ends(wiring, &wiring->interfaces[i].outputs, i, its->outputs, its->output_count);
  }
}

static End *end_with_key(const Ends *ends, Str key) {
  for (size_t i = 0; i < ends->count; i++)
    if (str_equal(ends->items[i]->tensor.key, key)) return ends->items[i];
  return NULL;
}

static End *end_with_value(const Ends *ends, Value value) {
  for (size_t i = 0; i < ends->count; i++)
    if (value_equal(ends->items[i]->tensor.value, value)) return ends->items[i];
  return NULL;
}

// ---- Choosing

// `name` is a key among `ends`, or a value of the part, perhaps with the part's scope before it.
static End *find_end(Wiring *wiring, size_t index, const Ends *ends, Str name) {
  const Part *part = &wiring->joining->parts[index];
  Str prefix = scoped(wiring->arena, part, STR(""));
  Str names[] = {name, str_drop(name, str_starts_with(name, prefix) ? prefix.size : 0)};
  for (size_t i = 0; i < COUNT_OF(names) && !failed(wiring->graph->context); i++) {
    End *end = end_with_key(ends, names[i]);
    if (end) return end;
    // A later part may want what an earlier one was given.
    if ((end = end_with_key(&wiring->interfaces[index].inputs, names[i]))) return end;
    Str spelling = scoped(wiring->arena, part, names[i]);
    Value value = body_value(wiring->graph->main, spelling);
    if (!value.node || value.port == PORT_CONTROL) continue;
    if ((end = end_with_value(ends, value))) return end;
    return new_end(
        wiring, index,
        (SignatureTensor){
            .key = names[i], .tensor = spelling, .value = value, .shape = SHAPE_UNKNOWN});
  }
  return NULL;
}

static void feed(End *input, End *output) {
  input->source = output;
  output->is_taken = true;
}

static bool try_connection(Wiring *wiring, size_t from, Str output_name, size_t to,
                           Str input_name) {
  Ends *inputs = &wiring->interfaces[to].inputs;
  End *output = find_end(wiring, from, &wiring->interfaces[from].outputs, output_name);
  End *input = output ? find_end(wiring, to, inputs, input_name) : NULL;
  if (!input) return false;
  if (input->source && !value_equal(input->source->tensor.value, output->tensor.value))
    fail(wiring->graph->context, STATUS_USAGE,
         "the input %s of %s is connected twice; say which model is meant, as in %s",
         QUOTED(input_name), input->part->label,
         QUOTED(scoped(wiring->arena, input->part, input->tensor.key)));
  if (!end_with_key(inputs, input->tensor.key))
    (void)vec_push(wiring->graph->context, inputs, input);
  feed(input, output);
  return true;
}

static void list_keys(Buffer *out, const Ends *ends) {
  for (size_t i = 0; i < ends->count && i < MOST_LISTED_KEYS; i++)
    buffer_format(out, "%s%s", i ? ", " : "", QUOTED(ends->items[i]->tensor.key));
  if (ends->count > MOST_LISTED_KEYS)
    buffer_format(out, " and %zu more", ends->count - MOST_LISTED_KEYS);
  if (ends->count == 0) buffer_append(out, STR("nothing"));
}

// As in "a gives 'y'; b takes 'x' and gives 'z'; c takes 'w'". No data on failure.
static Str describe_ends(Wiring *wiring, size_t first, size_t last) {
  Buffer text = {.context = wiring->graph->context};
  for (size_t i = first; i <= last; i++) {
    buffer_format(&text, "%s%s %s ", i > first ? "; " : "", wiring->joining->parts[i].label,
                  i > first ? "takes" : "gives");
    if (i > first) list_keys(&text, &wiring->interfaces[i].inputs);
    if (i > first && i < last) buffer_append(&text, STR(" and gives "));
    if (i < last) list_keys(&text, &wiring->interfaces[i].outputs);
  }
  Str copy = arena_copy(wiring->arena, buffer_str(&text));
  buffer_free(&text);
  return copy;
}

// It applies wherever the two names are closest in the chain.
static void follow_connection(Wiring *wiring, Str connection) {
  Context *context = wiring->graph->context;
  size_t count = wiring->joining->count;
  Str input = connection, output = str_trim(str_split(&input, '='), STR(" "));
  input = str_trim(input, STR(" "));
  if (!output.size || !input.size)
    fail(context, STATUS_USAGE, "a connection reads OUTPUT=INPUT, not %s", QUOTED(connection));
  bool applies = false;
  for (size_t distance = 1; distance < count && !applies && !failed(context); distance++)
    for (size_t to = distance; to < count; to++)
      applies |= try_connection(wiring, to - distance, output, to, input);
  Str ends = applies ? (Str){0} : describe_ends(wiring, 0, count - 1);
  if (ends.data)
    fail(context, STATUS_USAGE,
         "no model has an output %s that a later one's input %s could take: %s", QUOTED(output),
         QUOTED(input), ends.data);
}

static void connect_by_key(const Ends *inputs, const Ends *outputs) {
  for (size_t i = 0; i < inputs->count; i++) {
    End *output =
        inputs->items[i]->source ? NULL : end_with_key(outputs, inputs->items[i]->tensor.key);
    if (output) feed(inputs->items[i], output);
  }
}

static void connect_the_rest(Wiring *wiring, size_t part) {
  const Ends *inputs = &wiring->interfaces[part].inputs;
  const Ends *outputs = &wiring->interfaces[part - 1].outputs;
  if (inputs->count == 1 && outputs->count == 1 && !inputs->items[0]->source)
    feed(inputs->items[0], outputs->items[0]);
  for (size_t earlier = part; earlier-- > 0;)
    connect_by_key(inputs, &wiring->interfaces[earlier].outputs);
  for (size_t i = 0; i < inputs->count; i++)
    if (inputs->items[i]->source) return;
  Str ends = describe_ends(wiring, part - 1, part);
  if (ends.data)
    fail(wiring->graph->context, STATUS_USAGE,
         "nothing feeds %s: %s; say which goes where with --connect OUTPUT=INPUT",
         wiring->joining->parts[part].label, ends.data);
}

// ---- Wiring

// One dense tensor, or the pieces of a sparse or composite one.
static const SignatureTensor *pieces_of(Wiring *wiring, const End *end, size_t *count) {
  SignatureTensor whole = end->tensor;
  Signature flat = signature_flatten(wiring->arena, wiring->graph,
                                     &(Signature){.inputs = &whole, .input_count = 1});
  *count = flat.input_count;
  for (size_t i = 0; i < *count; i++)
    if (!flat.inputs[i].value.node)
      fail(wiring->graph->context, STATUS_BAD_INPUT, "%s: the key %s names no value",
           end->part->label, QUOTED(end->tensor.key));
  return flat.inputs;
}

static const char *layout_of(const End *end) {
  if (end->tensor.tensor.size) return "a dense tensor";
  return wire_get_bytes(end->tensor.message, TENSOR_INFO_SPARSE).data ? "a sparse tensor"
                                                                      : "a composite tensor";
}

static void fail_to_fit(Wiring *wiring, const End *input, const char *given, const char *wanted) {
  const End *output = input->source;
  fail(wiring->graph->context, STATUS_FAILED, "%s gives %s as %s, but %s takes %s as %s",
       output->part->label, QUOTED(output->tensor.key), given, input->part->label,
       QUOTED(input->tensor.key), wanted);
}

static Dims known_dims(const SignatureTensor *tensor) {
  Dims dims = dims_from_shape(value_shape(tensor->value));
  dims_refine(&dims, dims_from_shape(tensor->shape));
  return dims;
}

static const char *describe_tensor(Arena *arena, const SignatureTensor *tensor) {
  Buffer text = {.context = arena->context};
  Dims dims = known_dims(tensor);
  buffer_format(&text, "%s", dtype_name(dtype_base(value_presumed_dtype(tensor->value))));
  if (dims_have_rank(dims)) shape_print(&text, dims_as_shape(&dims));
  Str copy = arena_copy(arena, buffer_str(&text));
  buffer_free(&text);
  return copy.data ? copy.data : "";
}

static size_t count_unknown(Dims dims) {
  size_t count = 0;
  for (int axis = 0; axis < dims.rank; axis++) count += dims.at[axis] < 0;
  return count;
}

// A session refuses a feed of the wrong shape, and so must the joined model. Where just one size is
// in doubt a Reshape checks it, which unlike EnsureShape is an op of TFLite.
static Value check_shape(Wiring *wiring, const Node *beside, Value value, Dims known, Dims wanted) {
  Graph *graph = wiring->graph;
  if (shape_equal(dims_as_shape(&known), dims_as_shape(&wanted))) return value;
  NodeSpec check = {.op = STR("EnsureShape"), .beside = beside, .input_count = 1};
  Value inputs[2] = {value};
  NamedAttr shape = {STR("shape"), attr_shape(wiring->arena, dims_as_shape(&wanted))};
  if (count_unknown(known) == 1 && dims_product(wanted) > 0 && dims_product(wanted) <= INT32_MAX) {
    int32_t sizes[MOST_DIMS];
    int64_t rank = wanted.rank;
    for (int axis = 0; axis < rank; axis++) sizes[axis] = (int32_t)wanted.at[axis];
    check.op = STR("Reshape");
    inputs[check.input_count++] = constant_add(graph, (NodeSpec){.beside = beside},
                                               &(Tensor){DT_INT32, {1, &rank}, rank, rank, sizes});
  } else {
    check.attrs = &shape;
    check.attr_count = 1;
  }
  check.inputs = inputs;
  return node_output(node_add(graph, check), 0);
}

static void link_values(Wiring *wiring, const End *end, const SignatureTensor *output,
                        const SignatureTensor *input) {
  Graph *graph = wiring->graph;
  Node *node = input->value.node;
  DType given = dtype_base(value_presumed_dtype(output->value));
  DType wanted = dtype_base(value_presumed_dtype(input->value));
  Dims known = known_dims(output), both = known;
  if ((given && wanted && given != wanted) || !dims_refine(&both, known_dims(input))) {
    fail_to_fit(wiring, end, describe_tensor(wiring->arena, output),
                describe_tensor(wiring->arena, input));
    return;
  }
  Value value = check_shape(wiring, node, output->value, known, both);
  if (node_output_count(node) != 1) {
    value_move_uses(graph, input->value, value);
    return;
  }
  // The node changes in place, so that its name and what waits for it stay.
  node_set_op(graph, node, STR("Identity"));
  node_set_attr(graph, node, STR("T"), attr_type(wanted ? wanted : given));
  node_set_inputs(graph, node, &value, 1);
}

static void link_ends(Wiring *wiring, const End *input) {
  size_t given_count, wanted_count;
  const SignatureTensor *given = pieces_of(wiring, input->source, &given_count);
  const SignatureTensor *wanted = pieces_of(wiring, input, &wanted_count);
  if (strcmp(layout_of(input->source), layout_of(input)) != 0)
    fail_to_fit(wiring, input, layout_of(input->source), layout_of(input));
  if (given_count != wanted_count)
    fail_to_fit(wiring, input, layout_of(input->source), "one with another number of components");
  for (size_t i = 0; i < wanted_count && !failed(wiring->graph->context); i++)
    link_values(wiring, input, &given[i], &wanted[i]);
}

// ---- The signature

// The first to ask for a key gets it, and the others get their scopes in front of it.
static Str claim_key(Wiring *wiring, Map *taken, const End *end, uint32_t side) {
  Context *context = wiring->graph->context;
  Str key = end->tensor.key;
  while (!failed(context)) {
    Str known_as = side == SIGNATURE_INPUT ? python_parameter(wiring->arena, key) : key;
    MapEntry *entry = known_as.data ? map_entry(context, taken, known_as) : NULL;
    if (!entry || entry->number++ == 0) break;
    key = arena_format(wiring->arena, "%s_%.*s", end->part->scope.data, (int)key.size, key.data);
  }
  if (!failed(context) && !str_equal(key, end->tensor.key))
    graph_note(wiring->graph, NULL, "the %s %s of %s is now %s, as its key was taken",
               side == SIGNATURE_INPUT ? "input" : "output", QUOTED(end->tensor.key),
               end->part->label, QUOTED(key));
  return key;
}

static void add_entry(Tree *signature, uint32_t tag, Str key, Str value) {
  Tree *entry = tree_add(signature, tag, STR(""));
  tree_add(entry, MAP_KEY, key);
  tree_add(entry, MAP_VALUE, value);
}

static void add_to_signature(Wiring *wiring, Tree *signature, Map *taken, const End *end,
                             uint32_t side) {
  size_t count;
  pieces_of(wiring, end, &count);
  Str key = claim_key(wiring, taken, end, side);
  add_entry(signature, side, key, end->tensor.message);
  Tree *own = tree_lookup(end->part->meta, META_GRAPH_SIGNATURE, end->part->signature_name);
  const Tree *usual = tree_lookup(own, SIGNATURE_DEFAULTS, end->tensor.key);
  if (usual && side == SIGNATURE_INPUT)
    add_entry(signature, SIGNATURE_DEFAULTS, key, tree_encode(usual));
}

// The first part's inputs and the last one's outputs keep their keys.
static void make_signature(Wiring *wiring) {
  const Joining *joining = wiring->joining;
  Tree *signature = tree_insert(joining->meta, META_GRAPH_SIGNATURE, DEFAULT_SIGNATURE);
  Map input_keys = {0}, output_keys = {0};
  for (size_t part = 0; part < joining->count; part++) {
    const Ends *inputs = &wiring->interfaces[part].inputs;
    const Ends *outputs = &wiring->interfaces[joining->count - 1 - part].outputs;
    for (size_t i = 0; i < inputs->count; i++)
      if (!inputs->items[i]->source)
        add_to_signature(wiring, signature, &input_keys, inputs->items[i], SIGNATURE_INPUT);
    for (size_t i = 0; i < outputs->count; i++)
      if (!outputs->items[i]->is_taken)
        add_to_signature(wiring, signature, &output_keys, outputs->items[i], SIGNATURE_OUTPUT);
  }
  tree_set(signature, SIGNATURE_METHOD, PREDICT_METHOD);
  map_free(wiring->graph->context, &input_keys);
  map_free(wiring->graph->context, &output_keys);
}

bool parts_connect(Joining *joining, const char *const *connections) {
  Context *context = joining->graph->context;
  Wiring wiring = {joining, joining->arena, joining->graph,
                   ARENA_NEW(joining->arena, Interface, joining->count)};
  if (!wiring.interfaces) return false;
  read_interfaces(&wiring);
  for (; *connections && !failed(context); connections++)
    follow_connection(&wiring, str_from(*connections));
  for (size_t part = 1; part < joining->count && !failed(context); part++)
    connect_the_rest(&wiring, part);
  if (!failed(context)) make_signature(&wiring);
  meta_store(joining->graph, joining->meta);
  // From the end, since an output may be a value whose uses are yet to move.
  for (size_t part = joining->count; part-- > 0;) {
    Interface *interface = &wiring.interfaces[part];
    for (size_t i = 0; i < interface->inputs.count && !failed(context); i++)
      if (interface->inputs.items[i]->source) link_ends(&wiring, interface->inputs.items[i]);
    vec_free(context, &interface->inputs);
    vec_free(context, &interface->outputs);
  }
  joining->meta = meta_open_settled(joining->arena, joining->graph);
  return !failed(context);
}
