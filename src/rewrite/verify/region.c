#include "rewrite/verify/region.h"

#include "graph/build.h"
#include "graph/effects.h"
#include "shapes/shapes.h"

// A larger attribute is hashed.
enum { LONGEST_ATTR_IN_KEY = 64, MOST_FORWARDERS = 8 };

static ptrdiff_t find_node(const Region *region, const Node *node) {
  for (size_t i = 0; i < region->nodes.count; i++)
    if (region->nodes.items[i] == node) return (ptrdiff_t)i;
  return -1;
}

static ptrdiff_t find_input(const Region *region, Value value) {
  for (size_t i = 0; i < region->inputs.count; i++)
    if (value_equal(region->inputs.items[i], value)) return (ptrdiff_t)i;
  return -1;
}

bool node_is_reproducible(const Node *node) {
  return interpreter_can_run(node) && (!node->op->def || node->op->facts.effect == EFFECT_PURE ||
                                       node->op->def->compute_function.run);
}

// ---- Gathering

typedef struct {
  Region *region;
  Context *context;
  const Matcher *match;
  uint32_t first_new;
} Gathering;

// A frozen graph reads each weight through an Identity.
static bool gives_constant(Value value) {
  for (int i = 0; i < MOST_FORWARDERS && !(value.node->flags & NODE_FED); i++) {
    if (node_has_trait(value.node, TRAIT_CONSTANT)) return true;
    if (!node_has_trait(value.node, TRAIT_FORWARDS) || value.node->input_count != 1) break;
    value = node_input(value.node, 0);
  }
  return false;
}

static bool is_used_by_replacement(const Gathering *gathering, const Node *node) {
  const ValueList *results = &gathering->region->replacements;
  for (size_t i = 0; i < results->count; i++)
    if (results->items[i].node == node) return true;
  const Graph *graph = node->body->graph;
  for (uint32_t id = gathering->first_new; id < graph->node_count; id++) {
    const Node *built = graph_node_by_id(graph, id);
    for (uint32_t i = 0; node_is_live(built) && i < built->input_count; i++)
      if (built->inputs[i].producer == node) return true;
  }
  return false;
}

static bool shares_inputs_with_replacement(const Gathering *gathering, const Node *node) {
  for (uint32_t i = 0; i < node->input_count; i++)
    if (is_used_by_replacement(gathering, node->inputs[i].producer)) return true;
  return false;
}

// A matched node that the replacement uses as it is gives both sides the same. So it can be an
// input, which is worth it when it is costly or cannot be run.
static bool belongs(const Gathering *gathering, Value value) {
  const Node *node = value.node;
  if (node->id >= gathering->first_new || gives_constant(value)) return true;
  if (node_is_pseudo(node) || match_find_node(gathering->match, node) == NO_PARENT ||
      node_is_placeholder(node))
    return false;
  if (!is_used_by_replacement(gathering, node)) return true;
  if (node_has_effects(node) || !interpreter_can_run(node)) return false;
  return !node_has_trait(node, TRAIT_PRODUCT | TRAIT_CONVOLUTION) ||
         shares_inputs_with_replacement(gathering, node);
}

// Gives the value's number in the wiring, which is odd for a node's output and even for an input.
static uint32_t find_or_add(const Gathering *gathering, Value value) {
  Region *region = gathering->region;
  ptrdiff_t node = find_node(region, value.node), input = node < 0 ? find_input(region, value) : -1;
  if (node < 0 && input < 0 && belongs(gathering, value)) {
    node = (ptrdiff_t)region->nodes.count;
    (void)vec_push(gathering->context, &region->nodes, value.node);
  } else if (node < 0 && input < 0) {
    input = (ptrdiff_t)region->inputs.count;
    (void)vec_push(gathering->context, &region->inputs, value);
  }
  return node < 0 ? (uint32_t)input << 1
                  : (uint32_t)(node + value.port * MOST_REGION_VALUES * 4L) << 1 | 1;
}

static void meet(const Gathering *gathering, Value value) {
  uint32_t number = find_or_add(gathering, value);
  (void)vec_push(gathering->context, &gathering->region->wiring, number);
}

static bool gather_from(const Gathering *gathering, const ValueList *ends) {
  Region *region = gathering->region;
  size_t next = region->nodes.count, edge_count = ends->count;
  for (size_t i = 0; i < ends->count && edge_count <= MOST_REGION_VALUES; i++)
    meet(gathering, ends->items[i]);
  for (; next < region->nodes.count; next++) {
    const Node *node = region->nodes.items[next];
    edge_count += node->input_count;
    for (uint32_t i = 0; i < node->input_count && edge_count <= MOST_REGION_VALUES; i++)
      meet(gathering, node_input(node, i));
  }
  return edge_count <= MOST_REGION_VALUES && !failed(gathering->context);
}

bool region_gather(Region *region, FiringStart start) {
  Gathering gathering = {region, start.match->scratch->context, start.match, start.first_new};
  region->nodes.count = region->inputs.count = region->wiring.count = 0;
  if (!gather_from(&gathering, &region->originals)) return false;
  region->original_node_count = region->nodes.count;
  return gather_from(&gathering, &region->replacements);
}

void region_free(Region *region, Context *context) {
  vec_free(context, &region->originals);
  vec_free(context, &region->replacements);
  vec_free(context, &region->nodes);
  vec_free(context, &region->inputs);
  vec_free(context, &region->wiring);
}

// ---- Keys

static inline void put_word(Buffer *key, uint32_t word) {
  buffer_append(key, RAW_BYTES(word));
}

static void put_bytes(Buffer *key, Str bytes) {
  put_word(key, (uint32_t)bytes.size);
  uint64_t hash = bytes.size > LONGEST_ATTR_IN_KEY ? str_hash(bytes) : 0;
  buffer_append(key, bytes.size > LONGEST_ATTR_IN_KEY ? RAW_BYTES(hash) : bytes);
}

static void put_attr(Buffer *key, Attr attr) {
  if (!attr_holds_bytes(attr)) {
    attr_encode(key, attr);
    buffer_push(key, '\0');
    return;
  }
  put_bytes(key, attr.bytes);
  put_bytes(key, attr.content);
}

// The inputs' dtypes, or a constant's value, tell these.
static bool is_implied(const Node *node, const OpAttr *attr) {
  const OpDef *def = node->op->def;
  if (attr->kind != ATTR_TYPE) return false;
  return def->input_count ? str_equal(def->inputs[0].type_attr, attr->name)
                          : node_has_trait(node, TRAIT_CONSTANT);
}

void region_key(Buffer *key, const Region *region) {
  put_word(key, (uint32_t)(region->nodes.count << 16 | region->originals.count));
  for (size_t i = 0; i < region->nodes.count; i++) {
    const Node *node = region->nodes.items[i];
    const OpDef *def = node->op->def;
    uint32_t head[] = {node->op->id, node->input_count};
    buffer_append(key, RAW_BYTES(head));
    for (uint32_t j = 0; def && j < def->attr_count; j++)
      if (!is_implied(node, &def->attrs[j])) put_attr(key, node_own_attr(node, def->attrs[j].name));
  }
  buffer_append(key,
                (Str){(const char *)region->wiring.items, region->wiring.count * sizeof(uint32_t)});
  for (size_t i = 0; i < region->inputs.count; i++)
    put_word(key, value_presumed_dtype(region->inputs.items[i]));
}

void region_key_shapes(Buffer *key, const Region *region) {
  for (size_t i = 0; i < region->inputs.count; i++) {
    size_t count = 0;
    Shape shape = value_shape(region->inputs.items[i]);
    const int64_t *elements = value_known_ints(region->inputs.items[i], &count);
    put_word(key, (uint32_t)shape.rank);
    put_bytes(key, (Str){(const char *)shape.dims,
                         shape.rank > 0 ? (size_t)shape.rank * sizeof(int64_t) : 0});
    put_bytes(key, (Str){(const char *)elements, elements ? count * sizeof(int64_t) : 0});
  }
}

// ---- Inputs

static bool works_on_each_element(const Node *node) {
  if (node_has_trait(node, TRAIT_CONSTANT))
    return value_shape(node_output((Node *)node, 0)).rank == 0;
  // Equal can be told to compare shapes as well.
  Attr raises = node_attr(node, STR("incompatible_shape_error"));
  return node_has_trait(node, TRAIT_ELEMENTWISE | TRAIT_FORWARDS | TRAIT_COPIES) &&
         !node_has_trait(node, TRAIT_CHECKS) && node_output_count(node) == 1 &&
         (!attr_exists(raises) || raises.boolean);
}

// A bit for each input that the value depends on. `reached` has those of the nodes.
static uint64_t inputs_of(const Region *region, const uint64_t *reached, Value value) {
  ptrdiff_t node = find_node(region, value.node);
  return node < 0 ? (uint64_t)1 << (find_input(region, value) & 63) : reached[node];
}

bool region_ignores_shapes(const Region *region) {
  enum { MOST = 64 };
  if (region->nodes.count > MOST || region->inputs.count > MOST) return false;
  for (size_t i = 0; i < region->nodes.count; i++)
    if (!works_on_each_element(region->nodes.items[i])) return false;
  uint64_t reached[MOST] = {0};
  for (size_t round = 0; round < region->nodes.count; round++)
    for (size_t i = 0; i < region->nodes.count; i++)
      for (uint32_t j = 0; j < region->nodes.items[i]->input_count; j++)
        reached[i] |= inputs_of(region, reached, node_input(region->nodes.items[i], j));
  // Each result has the shape that its inputs broadcast to.
  for (size_t i = 0; i < region->originals.count; i++)
    if (inputs_of(region, reached, region->originals.items[i]) !=
        inputs_of(region, reached, region->replacements.items[i]))
      return false;
  return true;
}

Trial region_trial(Arena *arena, const Region *region, bool is_brief) {
  Graph *graph = region->originals.items[0].node->body->graph;
  return (Trial){{graph, region->inputs.items, region->originals.items},
                 {graph, region->inputs.items, region->replacements.items},
                 region->inputs.count,
                 region->originals.count,
                 .arena = arena,
                 .is_brief = is_brief};
}

SampledInput *region_inputs(Arena *arena, const Region *region) {
  SampledInput *inputs = ARENA_NEW(arena, SampledInput, region->inputs.count + 1);
  for (size_t i = 0; inputs && i < region->inputs.count; i++) {
    Value value = region->inputs.items[i];
    inputs[i] = (SampledInput){.dtype = value_presumed_dtype(value), .shape = value_shape(value)};
    size_t count = 0;
    const int64_t *elements = value_known_ints(value, &count);
    if (!elements || shape_element_count(inputs[i].shape) != (int64_t)count) continue;
    void *data = tensor_new(arena, &inputs[i].value, inputs[i].dtype, inputs[i].shape);
    for (size_t j = 0; data && j < count; j++)
      element_set_int(data, inputs[i].dtype, (int64_t)j, elements[j]);
  }
  return failed(arena->context) ? NULL : inputs;
}
