// Packs small all-reduces that do not wait for each other into one: their tensors are flattened and
// joined, reduced under the lowest of their keys, and then split and given their shapes again.
#include "collectives/schedule.h"
#include "graph/build.h"
#include "graph/replace.h"
#include "rewrite/pass.h"

#include <stdlib.h>

enum { BUCKET_BYTES, SAME_DEPENDENCIES };
enum { MOST_INPUTS = 4 }; // Any more are ordering tokens, whose order is not this pass's to change.

static const ParamSpec PARAMS[] = {
    [BUCKET_BYTES] = {.name = "bucket_bytes",
                      .type = PARAM_INTEGER,
                      .doc = "The most bytes that one fused reduction may carry.",
                      .default_text = "4194304",
                      AT_LEAST(1)},
    [SAME_DEPENDENCIES] = SAME_DEPENDENCIES_PARAM,
};

typedef struct {
  const Step *step;
  Str traits; // Equal for the steps that may share a bucket.
  int64_t bytes;
} Candidate;

typedef struct {
  Graph *graph;
  Schedule schedule;
  Map run_counts; // By key.
  VEC(Candidate) candidates;
  Arena scratch;
} Fuser;

static bool count_runs(Fuser *fuser) {
  Job *job = &fuser->schedule.job;
  InstanceKey *keys = ARENA_NEW(&job->arena, InstanceKey, job->collectives.count);
  for (size_t i = 0; i < job->collectives.count && keep_going(job->context); i++) {
    const Collective *run = &job->collectives.items[i];
    keys[i] = (InstanceKey){run->instance_key, run->group_key};
    MapEntry *entry = map_entry(job->context, &fuser->run_counts, RAW_BYTES(keys[i]));
    if (entry) entry->number++;
  }
  return !failed(job->context);
}

// 0 unless the site is a reduction that could be fused.
static int64_t fusable_bytes(const Site *site) {
  const Collective *run = site->first;
  int64_t bytes;
  if (!site->is_uniform || site->is_listed || run->op->kind != COLLECTIVE_REDUCE ||
      run->op->generation == 3 || run->group_size == KEY_UNKNOWN || site->node->flags & NODE_FED ||
      site->node->input_count > MOST_INPUTS ||
      __builtin_mul_overflow(shape_element_count(run->shape), dtype_size(run->dtype), &bytes))
    return 0;
  return bytes > 0 ? bytes : 0;
}

static void add_traits(Buffer *traits, const Site *site) {
  static const char *const SETTINGS[] = {"T",
                                         "merge_op",
                                         "final_op",
                                         "communication_hint",
                                         "timeout_seconds",
                                         "subdiv_offsets",
                                         "max_subdivs_per_device",
                                         "is_stateless"};
  const Collective *run = site->first;
  int64_t numbers[] = {site->node->body->id, (int64_t)site->step->level,
                       run->participant,     run->op->generation,
                       run->group_key,       run->group_size};
  buffer_append(traits, RAW_BYTES(numbers));
  for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
    attr_print(traits, node_attr(site->node, str_from(SETTINGS[i])));
    buffer_push(traits, '\0');
  }
}

static void consider(Fuser *fuser, const Step *step, Buffer *traits) {
  Candidate candidate = {.step = step, .bytes = fusable_bytes(step->sites[0])};
  size_t run_count = 0;
  traits->size = 0;
  for (size_t i = 0; i < step->site_count; i++) {
    if (!candidate.bytes || fusable_bytes(step->sites[i]) != candidate.bytes) return;
    add_traits(traits, step->sites[i]);
    run_count += step->sites[i]->run_count;
  }
  // TensorFlow ties a key to one shape, so a key that is also used elsewhere must keep it.
  if (map_find(&fuser->run_counts, RAW_BYTES(step->sites[0]->lowest))->number != (int64_t)run_count)
    return;
  candidate.traits = arena_copy(&fuser->schedule.job.arena, buffer_str(traits));
  (void)vec_push(fuser->graph->context, &fuser->candidates, candidate);
}

static int compare_candidates(const void *left, const void *right) {
  const Candidate *a = left, *b = right;
  int order = str_compare(a->traits, b->traits);
  return order ? order : instance_key_compare(a->step->sites[0]->lowest, b->step->sites[0]->lowest);
}

static Value add_reshape(Graph *graph, const Node *beside, Value value, Shape shape) {
  Value dims = constant_add_ints(graph, beside, shape.dims, shape.rank);
  NodeSpec reshape = {.op = STR("Reshape"), .beside = beside, INPUTS(value, dims)};
  return node_output(node_add(graph, reshape), 0);
}

// A copy of the leader that reduces `packed`, and waits for all that the members waited for.
static Node *add_reduction(Fuser *fuser, const Site *const *members, size_t count, Value packed) {
  Graph *graph = fuser->graph;
  Node *leader = members[0]->node;
  Value *inputs = ARENA_NEW(&fuser->scratch, Value, leader->input_count);
  if (!inputs) return NULL;
  for (size_t i = 0; i < leader->input_count; i++) inputs[i] = i ? node_input(leader, i) : packed;
  Node *fused =
      node_add(graph, (NodeSpec){.like = leader,
                                 .beside = leader,
                                 .name = arena_format(&fuser->scratch, "%.*s/fused",
                                                      (int)leader->name.size, leader->name.data),
                                 .inputs = inputs,
                                 .input_count = leader->input_count});
  node_remove_attr(graph, fused, STR("_output_shapes"));
  for (size_t i = 0; i < count; i++) node_copy_control_inputs(graph, fused, members[i]->node);
  return fused;
}

// Gives the member's name and consumers to its part of the result.
static bool replace_member(Graph *graph, const Site *member, Value part) {
  Node *node = member->node;
  uint32_t first_new = graph->node_count;
  Value result = add_reshape(graph, node, part, member->first->shape);
  if (failed(graph->context)) return false;
  Node *keys[] = {node_input(node, 1).node, node_input(node, 2).node, node_input(node, 3).node};
  node_replace_values(graph, node, &result, 1, first_new);
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    if (!keys[i] || !node_is_live(keys[i])) continue;
    // What the keys waited for, the member's consumers still do.
    if (node_is(keys[i], "Const") && !keys[i]->control_count)
      node_remove_unused(graph, keys[i]);
    else if (!node_is_pseudo(keys[i]))
      node_add_control_input(graph, result.node, keys[i]);
  }
  return !failed(graph->context);
}

static bool fuse_on_device(Fuser *fuser, const Candidate *bucket, size_t count, size_t device) {
  Graph *graph = fuser->graph;
  arena_reset(&fuser->scratch);
  const Site **members = ARENA_NEW(&fuser->scratch, const Site *, count);
  int64_t *sizes = ARENA_NEW(&fuser->scratch, int64_t, count);
  Value *parts = ARENA_NEW(&fuser->scratch, Value, count + 1);
  if (failed(graph->context)) return false;
  for (size_t i = 0; i < count; i++) {
    members[i] = bucket[i].step->sites[device];
    sizes[i] = shape_element_count(members[i]->first->shape);
    parts[i] = add_reshape(graph, members[i]->node, node_input(members[i]->node, 0),
                           (Shape){1, &sizes[i]});
  }
  const Node *leader = members[0]->node;
  Value axis = parts[count] = constant_add_int(graph, leader, DT_INT32, 0);
  Node *packed = node_add(graph, (NodeSpec){.op = STR("ConcatV2"),
                                            .beside = leader,
                                            .inputs = parts,
                                            .input_count = count + 1});
  Node *fused = add_reduction(fuser, members, count, node_output(packed, 0));
  Value lengths = constant_add_ints(graph, leader, sizes, (int64_t)count);
  Node *split = node_add(graph, (NodeSpec){.op = STR("SplitV"),
                                           .beside = leader,
                                           INPUTS(node_output(fused, 0), lengths, axis),
                                           ATTRS({STR("num_split"), attr_int((int64_t)count)})});
  for (size_t i = 0; i < count && keep_going(graph->context); i++)
    replace_member(graph, members[i], node_output(split, (int32_t)i));
  return !failed(graph->context);
}

static size_t fill_bucket(const Candidate *candidates, size_t available, int64_t room) {
  size_t count = 0;
  while (count < available && candidates[count].bytes <= room &&
         str_equal(candidates[count].traits, candidates[0].traits))
    room -= candidates[count++].bytes;
  return count;
}

static bool check_independent(const Fuser *fuser) {
  for (size_t i = 0; i < fuser->candidates.count; i++) {
    const Step *step = fuser->candidates.items[i].step, *first = fuser->candidates.items[0].step;
    const Site *later = (step->level > first->level ? step : first)->sites[0];
    if (step->level != first->level && !allow_dependency(later, "decides its bucket")) return false;
  }
  return true;
}

static bool fuse(Fuser *fuser, int64_t bucket_bytes, bool same_dependencies) {
  Context *context = fuser->graph->context;
  Buffer traits = {.context = context};
  for (size_t i = 0; i < fuser->schedule.steps.count && keep_going(context); i++) {
    const Step *step = fuser->schedule.steps.items[i];
    if (fusable_bytes(step->sites[0]) < bucket_bytes) consider(fuser, step, &traits);
  }
  buffer_free(&traits);
  Candidate *candidates = fuser->candidates.items;
  size_t total = fuser->candidates.count;
  if (total) qsort(candidates, total, sizeof *candidates, compare_candidates);
  if (!same_dependencies && !check_independent(fuser)) return false;
  for (size_t at = 0, count; at < total && keep_going(context); at += count) {
    count = fill_bucket(&candidates[at], total - at, bucket_bytes);
    for (size_t device = 0; count > 1 && device < candidates[at].step->site_count; device++)
      fuse_on_device(fuser, &candidates[at], count, device);
  }
  return !failed(context);
}

static bool run(Graph *graph, const Param *params) {
  Context *context = graph->context;
  Fuser fuser = {.graph = graph, .scratch = {.context = context}};
  if (schedule_make(&fuser.schedule, graph) && count_runs(&fuser)) {
    schedule_warn_of_unsettled(&fuser.schedule, "are not fused");
    fuse(&fuser, params[BUCKET_BYTES].integer, params[SAME_DEPENDENCIES].boolean);
  }
  schedule_free(&fuser.schedule);
  map_free(context, &fuser.run_counts);
  vec_free(context, &fuser.candidates);
  arena_free(&fuser.scratch);
  return !failed(context);
}

const Pass pass_fuse_all_reduce = {
    .name = "fuse_all_reduce",
    .doc = "Packs small independent all-reduces into buckets, the same way on every worker. The "
           "reductions of a bucket share their group, type and settings, and have known shapes.",
    .params = PARAMS,
    .param_count = COUNT_OF(PARAMS),
    .keeps_shapes = true,
    .run = run,
};
