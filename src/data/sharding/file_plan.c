// A first sweep, downstream, finds for each stage whether its output can be split by file, and how.
// A second, upstream from the output, follows those findings to the lists of files.
#include "data/sharding/file_plan.h"

#include "data/sharding/hazards.h"
#include "data/sharding/length.h"
#include "data/sharding/noise.h"

static const char reads_no_files[] = "gives elements that do not come from files";

typedef enum {
  PART_NONE,
  PART_RECORDS, // It lies below a reader.
  PART_NAMES,   // It lies between a list of files and their reader.
} Part;

typedef struct {
  // If its elements are records.
  const Node *obstacle;
  const char *reason;
  Length file_count;
  bool is_cut;    // Its own list is to be split, rather than one further up.
  bool is_forced; // The way up leads through a hazard.
  bool unpacks_placeholder;

  // If they are file names.
  bool passes_names; // The list may as well be split above it.
  bool reorders;     // It shuffles or repeats the list, or a stage that the split will pass does.
  Length name_count;

  Part part;
  uint32_t split_uses;
  bool is_renamed; // A function on the way to the reader may change the names.
} Route;

typedef struct {
  Pipeline *pipeline;
  FilePlan *plan;
  int64_t worker_count;
  bool force;
  Route *routes;
} Planner;

static Route *input_route(const Planner *planner, const Stage *stage, uint32_t index) {
  return &planner->routes[stage_input(stage, index)->position];
}

// Splitting a list above its shuffles and repeats gives each file one reader in every epoch.
static void route_names(const Planner *planner, const Stage *stage, Route *route) {
  StageKind kind = stage->op.kind;
  bool reorders = kind == STAGE_SHUFFLE || kind == STAGE_SHUFFLE_AND_REPEAT || kind == STAGE_REPEAT;
  Length above = {0, true};
  EACH_INPUT (index, stage) {
    reorders |= input_route(planner, stage, index)->reorders;
    above = length_sum(above, input_route(planner, stage, index)->name_count);
  }
  bool passes = stage_has(stage, DATASET_ONE_TO_ONE);
  switch (kind) {
  case STAGE_CACHE:
  case STAGE_REPEAT:
  case STAGE_SHUFFLE:
  case STAGE_SHUFFLE_AND_REPEAT: passes = true; break;
  case STAGE_BATCH:
  case STAGE_MAP_AND_BATCH: passes = !stage_drops_remainder(planner->pipeline, stage); break;
  case STAGE_CONCATENATE: passes = reorders; break;
  // Below a filter the workers get equal shares, but only if they agree on what it lets through.
  case STAGE_FILTER: passes = filter_noise(planner->pipeline, stage) != NULL; break;
  default: break;
  }
  route->passes_names = passes && !stage->hazard && stage->use_count == 1;
  route->reorders = route->passes_names && reorders;
  route->name_count = route->passes_names ? above : stage->length;
}

// A reader takes its names from a tensor, which a Reshape may flatten first.
static bool constant_names(Pipeline *pipeline, Value value, Tensor *names) {
  value = pipeline_origin(pipeline, value);
  if (value.node && node_is(value.node, "Reshape")) value = node_input(value.node, 0);
  return pipeline_constant(pipeline, value, names) && names->dtype == DT_STRING;
}

static void route_reader(const Planner *planner, const Stage *stage, Route *route) {
  Tensor tensor;
  Value names = node_input(stage->node, 0), offsets = node_named_input(stage->node, "byte_offsets");
  route->is_cut = true;
  route->file_count = constant_names(planner->pipeline, names, &tensor)
                          ? (Length){tensor.count, true}
                          : LENGTH_UNKNOWN;
  if (!names.node) route->reason = reads_no_files;
  if (offsets.node && !(pipeline_constant(planner->pipeline, offsets, &tensor) && !tensor.count))
    route->reason = "starts each file at an offset of its own";
  if (route->reason) route->obstacle = stage->node;
}

// Whether TensorFlow's FILE policy goes through it.
static bool can_force(const Stage *stage) {
  StageKind kind = stage->op.kind;
  return stage->hazard != HAZARD_POSITION || kind == STAGE_TAKE || kind == STAGE_SKIP ||
         kind == STAGE_SHARD;
}

static void route_through(const Planner *planner, const Stage *stage, Route *route) {
  route->file_count = (Length){0, true};
  route->is_forced = stage->hazard != HAZARD_NONE;
  EACH_INPUT (index, stage) {
    const Route *input = input_route(planner, stage, index);
    route->file_count = length_sum(route->file_count, input->file_count);
    route->is_forced |= input->is_forced;
    if (route->obstacle) continue;
    route->obstacle = input->obstacle;
    route->reason = input->reason;
  }
  bool has_no_files = stage->input_count == 1 && route->reason == reads_no_files;
  if (stage->hazard && !has_no_files && !(planner->force && can_force(stage))) {
    route->obstacle = stage->node;
    route->reason = hazard_text(stage->hazard);
  }
}

// Datasets that are fed in from outside, and flattened, are taken to list a reader for each file.
static bool unpacks_placeholder(const Planner *planner, const Stage *stage) {
  const Stage *input = stage_input(stage, 0);
  if (!stage_has(stage, DATASET_EXPANDS))
    return stage->input_count == 1 && input_route(planner, stage, 0)->unpacks_placeholder;
  const Stage *fed = stage_input(input, 0);
  return (input->op.kind == STAGE_TENSOR || input->op.kind == STAGE_TENSOR_SLICE) && fed &&
         node_is(fed->node, "Placeholder");
}

static Length own_list_length(const Planner *planner, const Stage *stage) {
  return stage->hazard == HAZARD_GROUPING ? stage_input(stage, 0)->length
                                          : input_route(planner, stage, 0)->name_count;
}

// The names that a stage opens may come from files too. Splitting those saves more, if there are
// enough of them.
static void route_own_list(const Planner *planner, const Stage *stage, Route *route) {
  bool opens_files = stage->reads_files || (stage_has(stage, DATASET_EXPANDS) &&
                                            input_route(planner, stage, 0)->unpacks_placeholder);
  bool is_safe = stage->hazard == HAZARD_NONE || stage->hazard == HAZARD_GROUPING;
  if (!opens_files || !can_force(stage)) return;
  if (!is_safe && !planner->force) {
    route->obstacle = stage->node;
    route->reason = hazard_text(stage->hazard);
    return;
  }
  Length own = own_list_length(planner, stage);
  bool has_too_few =
      route->file_count.most < planner->worker_count && own.most > route->file_count.most;
  if (!route->obstacle && !route->is_forced && !has_too_few) return;
  route->obstacle = NULL;
  route->reason = NULL;
  route->is_cut = true;
  route->is_forced = !is_safe;
  route->file_count = own;
}

static void route_stage(const Planner *planner, const Stage *stage) {
  Route *route = &planner->routes[stage->position];
  route_names(planner, stage, route);
  if (stage_has(stage, DATASET_READER)) {
    route_reader(planner, stage, route);
  } else if (stage->input_count == 0) {
    route->obstacle = stage->node;
    route->reason = stage_is_dataset(stage) ? reads_no_files : "is no dataset op that graft knows";
  } else {
    route_through(planner, stage, route);
    route_own_list(planner, stage, route);
    route->unpacks_placeholder = unpacks_placeholder(planner, stage);
  }
}

static void rule_out(FilePlan *plan, const Node *obstacle, const char *reason) {
  if (plan->obstacle) return;
  plan->obstacle = obstacle;
  plan->reason = reason;
}

static void split_input(const Planner *planner, const Stage *stage, uint32_t index, Part part) {
  Route *input = input_route(planner, stage, index);
  input->part = part;
  input->split_uses++;
}

static Tensor listed_names(Pipeline *pipeline, const Stage *list) {
  Tensor names;
  for (uint32_t i = 0; list->op.kind == STAGE_TENSOR_SLICE && i < list->node->input_count; i++)
    if (length_is_known(list->length) &&
        constant_names(pipeline, node_input(list->node, i), &names) &&
        names.count == list->length.most)
      return names;
  return (Tensor){0};
}

static void follow_names(const Planner *planner, const Stage *stage, uint32_t index) {
  const Route *route = &planner->routes[stage->position];
  Route *input = input_route(planner, stage, index);
  bool is_renamed = route->part == PART_NAMES && (route->is_renamed || stage->function);
  if (input->passes_names && stage->hazard != HAZARD_GROUPING) {
    split_input(planner, stage, index, PART_NAMES);
    input->is_renamed = is_renamed;
    return;
  }
  const Stage *source = stage_input(stage, index);
  FileList list = {.place = {stage->node, index}, .length = source->length};
  if (!is_renamed) list.names = listed_names(planner->pipeline, source);
  vec_push(planner->pipeline->context, &planner->plan->lists, list);
}

static void follow_stage(const Planner *planner, Stage *stage) {
  const Route *route = &planner->routes[stage->position];
  FilePlan *plan = planner->plan;
  if (route->split_uses != stage->use_count)
    rule_out(plan, stage->node, "is also used by a stage that needs all its elements");
  vec_push(planner->pipeline->context, &plan->split, stage);
  if (stage_has(stage, DATASET_READER)) {
    FileList list = {.place = {stage->node, 0}, .is_tensor = true, .length = route->file_count};
    if (!constant_names(planner->pipeline, node_input(stage->node, 0), &list.names))
      list.names = (Tensor){0};
    vec_push(planner->pipeline->context, &plan->lists, list);
  }
  EACH_INPUT (index, stage) {
    if (route->part == PART_NAMES || route->is_cut)
      follow_names(planner, stage, index);
    else
      split_input(planner, stage, index, PART_RECORDS);
  }
}

// A worker without files for an endless input would mix the inputs in other proportions.
static bool merges_endless_input(const Planner *planner) {
  for (size_t i = 0; i < planner->plan->split.count; i++) {
    const Stage *stage = planner->plan->split.items[i];
    EACH_INPUT (index, stage) {
      if (stage->input_count > 1 && length_is_endless(stage_input(stage, index)->length))
        return true;
    }
  }
  return false;
}

// They were found from the output up, and read better in the order of the pipeline.
static void reverse_lists(FilePlan *plan) {
  for (size_t first = 0, last = plan->lists.count; first + 1 < last; first++, last--) {
    FileList list = plan->lists.items[first];
    plan->lists.items[first] = plan->lists.items[last - 1];
    plan->lists.items[last - 1] = list;
  }
}

static void share_out(const Planner *planner) {
  FilePlan *plan = planner->plan;
  const FileList *too_short = NULL;
  plan->file_count = (Length){0, true};
  for (size_t i = 0; i < plan->lists.count; i++) {
    plan->file_count = length_sum(plan->file_count, plan->lists.items[i].length);
    if (plan->lists.items[i].length.most < planner->worker_count) too_short = &plan->lists.items[i];
  }
  if (!too_short || planner->force) return;
  if (!length_is_known(plan->file_count) || plan->file_count.most < planner->worker_count ||
      merges_endless_input(planner)) {
    Node *reader = too_short->place.consumer;
    rule_out(plan,
             too_short->is_tensor ? reader : place_value(planner->pipeline, too_short->place).node,
             "has fewer files than there are workers");
    return;
  }
  plan->takes_turns = true;
  int64_t dealt = 0;
  for (size_t i = 0; i < plan->lists.count; i++) {
    plan->lists.items[i].first_worker = dealt % planner->worker_count;
    dealt += plan->lists.items[i].length.most;
  }
}

bool file_plan_make(FilePlan *plan, Pipeline *pipeline, int64_t worker_count, bool force) {
  *plan = (FilePlan){0};
  size_t count = pipeline->order.count;
  Planner planner = {pipeline, plan, worker_count, force,
                     ARENA_NEW(&pipeline->arena, Route, count)};
  for (size_t i = 0; i < count && keep_going(pipeline->context); i++)
    if (stage_is_in_main(pipeline->order.items[i])) route_stage(&planner, pipeline->order.items[i]);
  if (failed(pipeline->context)) return false;

  Route *output = &planner.routes[count - 1];
  if (output->obstacle) {
    rule_out(plan, output->obstacle, output->reason);
    return true;
  }
  output->part = PART_RECORDS;
  output->split_uses = 1;
  for (size_t i = count; i-- > 0 && keep_going(pipeline->context);)
    if (planner.routes[i].part) follow_stage(&planner, pipeline->order.items[i]);
  reverse_lists(plan);
  share_out(&planner);
  return !failed(pipeline->context);
}

void file_plan_free(FilePlan *plan, Context *context) {
  vec_free(context, &plan->lists);
  vec_free(context, &plan->split);
}
