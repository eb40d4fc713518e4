// Ops that pass values on: identities, calls, branches and loops.
//
// NextIteration has no rule. So inference never follows a TensorFlow 1 loop around, and a value
// that the loop carries, which may change its shape, is unknown.
#include "shapes/rule.h"

// A loop's shapes nearly always settle in two rounds.
enum { MOST_LOOP_ROUNDS = 6 };

void infer_identity(ShapeContext *c) {
  c->other_outputs = input_facts(c, 0);
}

void infer_identities(ShapeContext *c) {
  for (size_t i = 0; i < c->node->input_count; i++) output_facts(c, i, input_facts(c, i));
}

static const Facts *any_input(ShapeContext *c) {
  const Facts *facts = input_facts(c, 0);
  for (size_t i = 1; i < c->node->input_count; i++)
    facts = facts_join(c->store, facts, input_facts(c, i));
  return facts;
}

void infer_merge(ShapeContext *c) {
  output_facts(c, 0, any_input(c));
  output_dims(c, 1, SCALAR_DIMS);
}

// Each replica has a value of its own, of which only the shape is shared.
void infer_replicated_output(ShapeContext *c) {
  output_others(c, input_dims(c, 0));
}

void infer_replicated_input(ShapeContext *c) {
  output_facts(c, 0, any_input(c));
}

// NULL when out of memory.
static const Facts **inputs_from(ShapeContext *c, size_t first, size_t *count) {
  *count = c->node->input_count > first ? c->node->input_count - first : 0;
  const Facts **facts = ARENA_NEW(c->scratch, const Facts *, *count);
  for (size_t i = 0; facts && i < *count; i++) facts[i] = input_facts(c, first + i);
  return facts;
}

void infer_call(ShapeContext *c) {
  size_t count;
  const Facts **arguments = inputs_from(c, 0, &count);
  const Findings *results;
  if (!arguments || !call_function(c, node_call_target(c->node), arguments, count, &results))
    return;
  for (size_t i = 0; results && i < results->count; i++) output_facts(c, i, results->ports[i]);
  if (results) c->conflict = results->conflict;
}

// Fills the gaps in what was inferred from what the node's `output_shapes` promise.
static void add_promised_shapes(ShapeContext *c) {
  Attr item;
  size_t port = 0;
  for (AttrItems items = attr_items(node_attr(c->node, STR("output_shapes")));
       attr_next(&items, &item); port++) {
    const Facts *facts = port < c->outputs.count ? c->outputs.items[port] : NULL;
    Dims dims = dims_from_shape(facts_shape(facts));
    if (dims_product(dims) < 0 && dims_refine(&dims, attr_dims(c, item)))
      output_handle(c, port, dims, dims_from_shape(facts_held(facts)));
  }
}

// A conflict within a branch is not the node's, since that branch may never be taken.
static void any_branch(ShapeContext *c, const Attr *branches, size_t branch_count) {
  size_t count;
  const Facts **arguments = inputs_from(c, 1, &count);
  for (size_t i = 0; arguments && i < branch_count; i++) {
    const Findings *results;
    Body *branch = graph_function(c->node->body->graph, attr_func_name(branches[i]));
    call_function(c, branch, arguments, count, &results);
    for (size_t port = 0; i == 0 && results && port < results->count; port++)
      output_facts(c, port, results->ports[port]);
    const Facts **outputs = c->outputs.items;
    for (size_t port = 0; port < c->outputs.count; port++)
      outputs[port] = facts_join(c->store, outputs[port], findings_at(results, (int64_t)port));
  }
  add_promised_shapes(c);
}

void infer_two_branches(ShapeContext *c) {
  Attr branches[] = {node_attr(c->node, STR("then_branch")),
                     node_attr(c->node, STR("else_branch"))};
  any_branch(c, branches, COUNT_OF(branches));
}

void infer_many_branches(ShapeContext *c) {
  Attr list = node_attr(c->node, STR("branches"));
  size_t count = attr_count(list);
  Attr *branches = ARENA_NEW(c->scratch, Attr, count);
  AttrItems items = attr_items(list);
  for (size_t i = 0; branches && i < count; i++) attr_next(&items, &branches[i]);
  if (branches) any_branch(c, branches, count);
}

// Widens what is known of the loop's variables until another round of the body keeps it true.
void infer_loop(ShapeContext *c) {
  size_t count;
  const Facts **variables = inputs_from(c, 0, &count);
  bool is_settled = false;
  for (int round = 0; variables && !is_settled && round < MOST_LOOP_ROUNDS; round++) {
    const Findings *next;
    if (!call_function(c, node_function(c->node, "body"), variables, count, &next)) return;
    is_settled = true;
    for (size_t i = 0; i < count; i++) {
      const Facts *widened = facts_join(c->store, variables[i], findings_at(next, (int64_t)i));
      is_settled &= widened == variables[i];
      variables[i] = widened;
    }
  }
  for (size_t i = 0; is_settled && i < count; i++) output_facts(c, i, variables[i]);
  add_promised_shapes(c);
}
