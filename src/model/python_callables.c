#include "model/python_callables.h"

#include "graph/call_graph.h"
#include "model/forwarder.h"

enum { MOST_LISTED = 8 };

// What is known of each object.
enum {
  IS_MEMBER = 1 << 0,
  IS_ON_ROOT = 1 << 1,
  SERVES_LOADER = 1 << 2,
  GOES = 1 << 3,
  LOSES_TRACES = 1 << 4,
  IS_TRACE = 1 << 5, // A tf.function has each of its traces as a member too.
};

typedef struct {
  Graph *graph, *original;
  Tree *meta;
  const SignatureHistory *signatures;
  size_t signature_count;
  BodyList *retired;
  Tree **objects;
  size_t object_count;
  uint8_t *marks;  // By object.
  bool *runs_edit; // By Body.id: whether the loaded function, or one that it calls, was edited.
  Map forwarders;  // By the name of the trace that each replaces.
} Review;

static uint64_t child_id(Tree *child) {
  const Tree *id = tree_get(child, CHILD_ID);
  return id ? id->value : 0;
}

static void mark(Review *review, uint64_t id, uint8_t marks) {
  if (id < review->object_count) review->marks[id] |= marks;
}

static uint8_t marks_of(const Review *review, Tree *child) {
  return child_id(child) < review->object_count ? review->marks[child_id(child)] : 0;
}

static uint8_t role_of_children(const Review *review, size_t id) {
  Tree *object = review->objects[id];
  if (tree_get(object, OBJECT_RESOURCE) || object_is_of_kind(object, "signature_map"))
    return SERVES_LOADER;
  if (tree_get(object, OBJECT_FUNCTION)) return review->marks[id] | IS_TRACE;
  return id == 0 ? IS_MEMBER | IS_ON_ROOT : IS_MEMBER;
}

static void mark_roles(Review *review) {
  for (size_t i = 0; i < review->object_count; i++) {
    Tree *object = review->objects[i];
    EACH_FIELD (child, object, OBJECT_CHILD)
      mark(review, child_id(child), role_of_children(review, i));
    EACH_FIELD (entry, object, OBJECT_SAVEABLE_OBJECTS) {
      Str ids = tree_string(entry, MAP_VALUE);
      for (WireField id; wire_next(&ids, &id);) mark(review, id.value, SERVES_LOADER);
    }
  }
}

static bool find_edited_functions(Review *review) {
  CallGraph calls = {0};
  review->runs_edit = ARENA_NEW(review->meta->arena, bool, review->original->bodies.count);
  call_graph_make(&calls, review->original);
  for (size_t i = 0; i < calls.callees_first.count && !failed(review->graph->context); i++) {
    const Body *body = calls.callees_first.items[i], *now = review->graph->bodies.items[body->id];
    review->runs_edit[body->id] = now->has_custom_edits && now->edit_count;
    EACH_CALL (site, &calls, body)
      review->runs_edit[body->id] |= review->runs_edit[site->callee->id];
  }
  call_graph_free(&calls);
  return !failed(review->graph->context);
}

// A rule that rewrites every function reaches the trace as well as the signature.
static bool misses_edit(const Review *review, const Body *trace,
                        const SignatureHistory *signature) {
  const Body *former = signature->former_object.function;
  return signature->is_edited ||
         (former && review->runs_edit[former->id] && !review->runs_edit[trace->id]);
}

typedef struct {
  const uint64_t *ids;
  size_t count;
} Captures;

static Captures captures_of(Tree *concrete) {
  Captures captures;
  captures.ids = objects_captured(concrete, &captures.count);
  return captures;
}

static size_t count_variables(const Review *review, Captures captures, Captures among) {
  bool *is_among = mem_zeroed(review->graph->context, review->object_count, sizeof *is_among);
  size_t count = 0;
  for (size_t i = 0; is_among && i < among.count; i++)
    if (among.ids[i] < review->object_count) is_among[among.ids[i]] = true;
  for (size_t i = 0; is_among && i < captures.count; i++)
    count += captures.ids[i] < review->object_count && is_among[captures.ids[i]] &&
             tree_get(review->objects[captures.ids[i]], OBJECT_VARIABLE);
  mem_free(review->graph->context, is_among);
  return count;
}

// A method of the model may run it, unless it has other weights altogether. An inner object's
// method does so only if it has all the weights; otherwise that is a layer, which is as it was.
static bool may_run_model(const Review *review, const Body *trace, bool is_on_root,
                          const SignatureHistory *signature) {
  Captures own = captures_of(objects_concrete(review->meta, trace->name));
  Captures model = captures_of(signature->former_object.concrete);
  if (trace->arguments.count <= own.count) return false; // It takes no input.
  size_t shared = count_variables(review, model, own), all = count_variables(review, model, model);
  return is_on_root ? shared || !all || !count_variables(review, own, own) : all && shared == all;
}

// Of the signatures that were made from the trace, an edited one counts, and the default one most.
static const SignatureHistory *signature_of(const Review *review, const Body *trace) {
  const SignatureHistory *found = NULL;
  for (size_t i = 0; i < review->signature_count; i++) {
    const SignatureHistory *signature = &review->signatures[i];
    bool counts_more = !found || (misses_edit(review, trace, signature) &&
                                  (!misses_edit(review, trace, found) ||
                                   str_equal(signature->former->name, DEFAULT_SIGNATURE)));
    if (counts_more && trace_was_signature(review->meta, trace, signature)) found = signature;
  }
  return found;
}

static bool is_outdated(const Review *review, const Body *trace, bool is_on_root) {
  for (size_t i = 0; i < review->signature_count; i++)
    if (misses_edit(review, trace, &review->signatures[i]) &&
        may_run_model(review, trace, is_on_root && review->signatures[i].is_edited,
                      &review->signatures[i]))
      return true;
  return false;
}

// Keras 3 exports one function as two signatures, which a server offers under different names.
static void tell_of_twins(const Review *review, const Body *trace, const SignatureHistory *edited) {
  for (size_t i = 0; i < review->signature_count; i++) {
    const SignatureHistory *twin = &review->signatures[i];
    if (!misses_edit(review, trace, twin) && trace_was_signature(review->meta, trace, twin))
      graph_note(review->graph, NULL, "signature %s was the same as %s, and has not got its edit",
                 QUOTED(twin->former->name), QUOTED(edited->former->name));
  }
}

// `name` is the field that names one trace of a callable. False when the trace goes.
static bool review_trace(Review *review, Tree *name, bool is_on_root) {
  Context *context = review->graph->context;
  const Body *trace = graph_function(review->original, name->bytes);
  if (!trace) return true;
  const SignatureHistory *signature = signature_of(review, trace);
  if (signature ? !misses_edit(review, trace, signature) : !is_outdated(review, trace, is_on_root))
    return true;
  Body *forwarder = map_get(&review->forwarders, trace->name);
  if (signature && !forwarder) {
    forwarder = forwarder_make(review->graph, review->meta, trace, signature);
    if (forwarder) tell_of_twins(review, trace, signature);
  }
  Body *old = graph_function(review->graph, trace->name);
  if (old) (void)vec_push(context, review->retired, old);
  if (forwarder) {
    map_put(context, &review->forwarders, trace->name, forwarder);
    name->bytes = forwarder->name;
    name->whole = (Str){0};
  } else {
    tree_remove(name);
  }
  return forwarder != NULL;
}

static void review_callable(Review *review, size_t id) {
  Tree *callable = tree_get(review->objects[id], OBJECT_FUNCTION);
  if (!callable) callable = tree_get(review->objects[id], OBJECT_BARE_FUNCTION);
  bool loses_traces = false;
  EACH_FIELD (name, callable, SAVED_FUNCTION_NAME)
    loses_traces |= !review_trace(review, name, review->marks[id] & IS_ON_ROOT);
  if (loses_traces)
    mark(review, id, tree_first(callable, SAVED_FUNCTION_NAME) ? LOSES_TRACES : GOES);
}

// Names the root's members, and counts those of inner objects.
static void tell(const Review *review, uint8_t fate, const char *text) {
  Buffer names = {.context = review->graph->context};
  size_t listed = 0, count = 0;
  for (size_t i = 0; i < review->object_count; i++)
    count += (review->marks[i] & (fate | IS_TRACE)) == fate;
  EACH_FIELD (child, review->objects[0], OBJECT_CHILD)
    if ((marks_of(review, child) & fate) && listed < MOST_LISTED)
      buffer_format(&names, "%s%s", listed++ ? ", " : "", QUOTED(tree_string(child, CHILD_NAME)));
  if (count > listed)
    buffer_format(&names, "%s%zu of inner objects", listed ? " and " : "", count - listed);
  if (count && !failed(names.context))
    graph_note(review->graph, NULL, "%s: %.*s", text, (int)names.size, names.data);
  buffer_free(&names);
}

// The checkpoint knows the items of a list by their positions, so there an empty object stays.
static void remove_callables(const Review *review) {
  for (size_t i = 0; i < review->object_count; i++) {
    Tree *object = review->objects[i];
    EACH_FIELD (child, object, OBJECT_CHILD)
      if ((marks_of(review, child) & GOES) && !object_is_sequence(object)) tree_remove(child);
    if (review->marks[i] & GOES) object_make_empty(object);
  }
}

bool callables_follow_signatures(Graph *graph, Tree *meta, Graph *original,
                                 const SignatureHistory *signatures, size_t count,
                                 BodyList *retired) {
  bool has_custom_edits = false;
  for (size_t i = 0; i < graph->bodies.count; i++)
    has_custom_edits |= graph->bodies.items[i]->has_custom_edits;
  if (!has_custom_edits) return true;
  Review review = {graph, original, meta, signatures, count, .retired = retired};
  review.objects = objects_list(meta, &review.object_count);
  review.marks = ARENA_NEW(meta->arena, uint8_t, review.object_count + 1);
  if (failed(graph->context) || review.object_count == 0 || !find_edited_functions(&review))
    return !failed(graph->context);
  mark_roles(&review);
  for (size_t i = 1; i < review.object_count && keep_going(graph->context); i++)
    if ((review.marks[i] & (IS_MEMBER | SERVES_LOADER)) == IS_MEMBER) review_callable(&review, i);
  tell(&review, GOES,
       "these Python functions are left out, as they would run the model without the edit");
  tell(&review, LOSES_TRACES, "these Python functions now take only what their signatures take");
  remove_callables(&review);
  map_free(graph->context, &review.forwarders);
  return !failed(graph->context);
}
