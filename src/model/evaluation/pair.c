#include "model/evaluation/pair.h"

#include "shapes/shapes.h"

static const char *name_of(const ModelPair *pair, int side) {
  const char *names[] = {pair->runners[FIRST].graph->document->container.name.data,
                         pair->runners[SECOND].graph->document->container.name.data};
  if (names[FIRST] && names[SECOND] && strcmp(names[FIRST], names[SECOND]) != 0) return names[side];
  return side == FIRST ? "the first graph" : "the second graph";
}

bool pair_blame(const ModelPair *pair, int side) {
  return fail_within(pair->context, "%s", name_of(pair, side));
}

typedef Endpoint (*Finder)(Runner *runner, Str name);

// A model that was only converted has lost its keys, but has its nodes under their old names.
static Endpoint find_counterpart(Runner *runner, Finder find, const Endpoint *endpoint) {
  Endpoint found = find(runner, endpoint->name);
  if (found.value.node || runner->signature_outputs.count) return found;
  Buffer spelling = {.context = runner->context};
  value_spell(&spelling, endpoint->value);
  found = find(runner, arena_copy(&runner->arena, buffer_str(&spelling)));
  buffer_free(&spelling);
  return found;
}

static void note_pairing(const ModelPair *pair, const char *role, Str first, Str second) {
  graph_note(pair->runners[SECOND].graph, NULL, "%s %s of %s stands for %s", role, QUOTED(second),
             name_of(pair, SECOND), QUOTED(first));
}

static bool pair_only_outputs(ModelPair *pair) {
  Runner *first = &pair->runners[FIRST], *second = &pair->runners[SECOND];
  if (first->outputs.count != 1 || !runner_choose_outputs(second) || second->outputs.count != 1)
    return false;
  note_pairing(pair, "output", first->outputs.items[0].name, second->outputs.items[0].name);
  return true;
}

static bool pair_outputs(ModelPair *pair) {
  Runner *first = &pair->runners[FIRST], *second = &pair->runners[SECOND];
  if (!runner_choose_outputs(first)) return pair_blame(pair, FIRST);
  for (size_t i = 0; i < first->outputs.count; i++) {
    Endpoint output = find_counterpart(second, runner_find_output, &first->outputs.items[i]);
    if (output.value.node)
      (void)vec_push(pair->context, &second->outputs, output);
    else if (!pair_only_outputs(pair))
      fail(pair->context, STATUS_USAGE, "it has no output %s; name those to compare with --fetch",
           QUOTED(first->outputs.items[i].name));
  }
  return !failed(pair->context) || pair_blame(pair, SECOND);
}

// An input that only one of the two has, as after bind_input, goes to that one.
static bool give_input(ModelPair *pair, const GivenInput *given) {
  Runner *first = &pair->runners[FIRST], *second = &pair->runners[SECOND];
  Endpoint own = runner_find_input(first, given->name);
  Endpoint other = own.value.node ? find_counterpart(second, runner_find_input, &own)
                                  : runner_find_input(second, given->name);
  if ((own.value.node || !other.value.node) && !runner_give_input(first, given))
    return pair_blame(pair, FIRST);
  // A constant that has taken an input's name is part of what the second graph computes.
  if (!other.value.node || (own.value.node && node_is_placeholder(own.value.node) &&
                            node_has_trait(other.value.node, TRAIT_CONSTANT)))
    return true;
  GivenInput renamed = *given;
  renamed.name = other.name;
  if (own.value.node) renamed.tensor = vec_last(&first->inputs).tensor;
  return runner_give_input(second, &renamed) || pair_blame(pair, SECOND);
}

static size_t position_of(const Endpoints *endpoints, Value value) {
  size_t position = 0;
  while (position < endpoints->count && !value_equal(endpoints->items[position].value, value))
    position++;
  return position;
}

static bool narrow_shape(ModelPair *pair, Endpoint *input, const Endpoint *other) {
  if (input->dtype != other->dtype || !shapes_are_compatible(input->shape, other->shape)) {
    Buffer text = {.context = pair->context};
    for (int side = FIRST; side <= SECOND; side++) {
      const Endpoint *described = side == FIRST ? input : other;
      buffer_format(&text, "%s%s", side == FIRST ? "" : " and ", dtype_name(described->dtype));
      shape_print(&text, described->shape);
      buffer_format(&text, " in %s", name_of(pair, side));
    }
    fail(pair->context, STATUS_USAGE, "input %s is %.*s", QUOTED(input->name), (int)text.size,
         text.data);
    buffer_free(&text);
    return false;
  }
  Shape known = input->shape.rank < 0 ? other->shape : input->shape;
  if (!shape_copy(&pair->runners[FIRST].arena, &input->shape, known)) return false;
  for (int axis = 0; axis < other->shape.rank; axis++)
    if (other->shape.dims[axis] >= 0)
      ((int64_t *)input->shape.dims)[axis] = other->shape.dims[axis];
  return true;
}

bool pair_inputs(ModelPair *pair, Endpoint first, Endpoint second) {
  Endpoints *firsts = &pair->runners[FIRST].inputs, *seconds = &pair->runners[SECOND].inputs;
  size_t source = position_of(firsts, first.value);
  if (source == firsts->count && !vec_push(pair->context, firsts, first)) return false;
  return narrow_shape(pair, &firsts->items[source], &second) &&
         vec_push(pair->context, seconds, second) &&
         vec_push(pair->context, &pair->sources, source);
}

// Takes the inputs that a runner still needs out of its list, for them to be paired.
static bool take_open_inputs(ModelPair *pair, int side, Endpoints *open) {
  Runner *runner = &pair->runners[side];
  size_t count = runner->inputs.count;
  if (!runner_add_open_inputs(runner)) return pair_blame(pair, side);
  for (size_t i = count; i < runner->inputs.count; i++)
    (void)vec_push(pair->context, open, runner->inputs.items[i]);
  runner->inputs.count = count;
  return !failed(pair->context);
}

// The second graph may have been cut, so that its input is a value within the first.
static void pair_named_inputs(ModelPair *pair, const Endpoints *firsts, Endpoints *seconds) {
  Runner *first = &pair->runners[FIRST];
  size_t left = 0;
  for (size_t i = 0; i < seconds->count; i++) {
    Endpoint input = seconds->items[i];
    Endpoint own = find_counterpart(first, runner_find_input, &input);
    size_t known = position_of(firsts, own.value);
    if (own.value.node && !node_has_trait(own.value.node, TRAIT_CONSTANT))
      pair_inputs(pair, known < firsts->count ? firsts->items[known] : own, input);
    else
      seconds->items[left++] = input;
  }
  seconds->count = left;
}

static bool pair_open_inputs(ModelPair *pair) {
  Endpoints firsts = {0}, seconds = {0};
  if (take_open_inputs(pair, FIRST, &firsts) && take_open_inputs(pair, SECOND, &seconds))
    pair_named_inputs(pair, &firsts, &seconds);
  firsts.count = 0;
  if (!failed(pair->context) && take_open_inputs(pair, FIRST, &firsts) && seconds.count) {
    if (firsts.count != 1 || seconds.count != 1)
      fail(pair->context, STATUS_USAGE, "only %s has the input %s; give it a value with --input",
           name_of(pair, SECOND), QUOTED(seconds.items[0].name));
    else if (pair_inputs(pair, firsts.items[0], seconds.items[0]))
      note_pairing(pair, "input", firsts.items[0].name, seconds.items[0].name);
  }
  vec_free(pair->context, &firsts);
  vec_free(pair->context, &seconds);
  return !failed(pair->context) && runner_add_open_inputs(&pair->runners[FIRST]);
}

// Inputs with defaults are mostly switches and states, which keep them, unless there are no others.
static bool pair_inputs_with_defaults(ModelPair *pair) {
  Runner *first = &pair->runners[FIRST];
  NodeList nodes = {0};
  if (first->inputs.count == 0) runner_list_nodes(first, &nodes);
  for (size_t i = 0; i < nodes.count && !failed(pair->context); i++) {
    if (!node_is_placeholder(nodes.items[i]) || body_is_function(nodes.items[i]->body)) continue;
    Endpoint own = runner_find_input(first, nodes.items[i]->name);
    Endpoint other = runner_find_input(&pair->runners[SECOND], own.name);
    if (own.shape.rank != 0 && other.value.node && node_is_placeholder(other.value.node))
      pair_inputs(pair, own, other);
  }
  vec_free(pair->context, &nodes);
  return !failed(pair->context);
}

bool pair_open(ModelPair *pair, Graph *first, Graph *second, const EvalOptions *options) {
  *pair = (ModelPair){.context = first->context};
  bool is_open = runner_open(&pair->runners[FIRST], first, options);
  if (!is_open) return fail_within(pair->context, "%s", first->document->container.name.data);
  if (!runner_open(&pair->runners[SECOND], second, options)) return pair_blame(pair, SECOND);
  if (!pair_outputs(pair)) return false;
  for (size_t i = 0; i < options->input_count; i++)
    if (!give_input(pair, &options->inputs[i])) return false;
  return pair_cut_front_ends(pair) && pair_open_inputs(pair) && pair_inputs_with_defaults(pair);
}

void pair_close(ModelPair *pair) {
  runner_close(&pair->runners[FIRST]);
  runner_close(&pair->runners[SECOND]);
  vec_free(pair->context, &pair->sources);
}

void pair_share_inputs(ModelPair *pair) {
  const Endpoints *firsts = &pair->runners[FIRST].inputs, *seconds = &pair->runners[SECOND].inputs;
  for (size_t i = 0, paired = 0; i < seconds->count; i++)
    if (!seconds->items[i].is_given)
      seconds->items[i].tensor = firsts->items[pair->sources.items[paired++]].tensor;
}
