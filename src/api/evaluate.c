// Running graphs, and comparing what they compute.
#include "api/attr.h"
#include "graph/document.h"
#include "reports/evaluation/evaluation.h"

struct graft_outputs {
  Arena arena;
  NamedTensor *tensors;
  graft_output *items;
  size_t count;
};

static const graft_eval_options no_options = {0};

static bool import_inputs(Arena *arena, EvalOptions *options, const graft_eval_options *given) {
  Context *context = arena->context;
  GivenInput *inputs = ARENA_NEW(arena, GivenInput, given->input_count);
  if (!inputs || (given->input_count && !require(context, given->inputs, "the inputs")))
    return false;
  for (size_t i = 0; i < given->input_count; i++) {
    const graft_input *input = &given->inputs[i];
    if (!require(context, input->name, "an input's name")) return false;
    inputs[i] = (GivenInput){str_from(input->name), .text = str_or_empty(input->text)};
    if (!input->text && !tensor_import(arena, &inputs[i].tensor, &input->tensor))
      return fail_within(context, "input %s", QUOTED(inputs[i].name));
  }
  options->inputs = inputs;
  options->input_count = given->input_count;
  return true;
}

static bool import_options(Arena *arena, EvalOptions *options, const graft_eval_options *given) {
  const graft_engine *engine = engine_of(arena->context);
  *options =
      (EvalOptions){str_or_empty(given->signature), .seed = given->seed,
                    .on_progress = engine->on_progress, .progress_data = engine->progress_data};
  while (given->fetches && given->fetches[options->fetch_count]) options->fetch_count++;
  Str *fetches = ARENA_NEW(arena, Str, options->fetch_count);
  for (size_t i = 0; fetches && i < options->fetch_count; i++)
    fetches[i] = str_from(given->fetches[i]);
  options->fetches = fetches;
  return import_inputs(arena, options, given) && check_interrupts(arena->context);
}

typedef struct {
  size_t byte_limit;
  double deadline;
} Limits;

// Returns the limits that were in force, for restore_limits.
static Limits impose_limits(graft_engine *engine) {
  Context *context = &engine->context;
  Limits outer = {context->byte_limit, context->deadline};
  if (engine->limits.bytes && !mem_would_exceed_limit(context, engine->limits.bytes))
    context->byte_limit = context->bytes_in_use + engine->limits.bytes;
  double deadline = clock_seconds() + engine->limits.seconds;
  if (engine->limits.seconds > 0 && (outer.deadline <= 0 || deadline < outer.deadline))
    context->deadline = deadline;
  return outer;
}

static void restore_limits(Context *context, Limits outer) {
  context->byte_limit = outer.byte_limit;
  context->deadline = outer.deadline;
}

static ReportCall report_call(Context *context, Buffer *text, unsigned flags) {
  return (ReportCall){context, .as_json = flags & GRAFT_JSON,
                      .with_color = flags & GRAFT_COLOR && !(flags & GRAFT_JSON), .out = text};
}

static bool evaluate(graft_outputs *outputs, Graph *graph, const graft_eval_options *given) {
  Arena *arena = &outputs->arena;
  EvalOptions options;
  if (!import_options(arena, &options, given)) return false;
  outputs->tensors = model_evaluate(arena, graph, &options, &outputs->count);
  outputs->items = ARENA_NEW(arena, graft_output, outputs->count);
  for (size_t i = 0; outputs->items && i < outputs->count; i++) {
    outputs->items[i].name = outputs->tensors[i].name.data;
    tensor_export(arena, &outputs->items[i].tensor, &outputs->tensors[i].tensor);
  }
  return diagnostics_allow(arena->context);
}

graft_status graft_eval(graft_outputs **outputs, graft_document *document,
                        const graft_eval_options *options) {
  *outputs = NULL;
  if (!document) return GRAFT_USAGE;
  Graph *graph = document_main_graph((Document *)document);
  graft_engine *engine = engine_of(graph->context);
  graft_outputs *made = mem_alloc(graph->context, sizeof *made);
  if (!made) return engine_return(engine);
  *made = (graft_outputs){.arena = {.context = graph->context}};
  Limits outer = impose_limits(engine);
  if (evaluate(made, graph, options ? options : &no_options))
    *outputs = made;
  else
    graft_outputs_free(made);
  restore_limits(graph->context, outer);
  return engine_return(engine);
}

const graft_output *graft_outputs_item(const graft_outputs *outputs, size_t index) {
  return outputs && index < outputs->count ? &outputs->items[index] : NULL;
}

graft_status graft_outputs_report(graft_buffer *report, const graft_outputs *outputs,
                                  const char *folder, unsigned flags) {
  *report = (graft_buffer){0};
  if (!outputs) return GRAFT_USAGE;
  Context *context = outputs->arena.context;
  Arena arena = {.context = context};
  Buffer text = {.context = context};
  ReportCall call = report_call(context, &text, flags);
  Limits outer = impose_limits(engine_of(context));
  const char **files =
      folder ? save_tensors(&arena, folder, outputs->tensors, outputs->count) : NULL;
  if (!failed(context)) report_outputs(&call, outputs->tensors, outputs->count, files);
  restore_limits(context, outer);
  arena_free(&arena);
  return engine_return_text(engine_of(context), report, &text);
}

static bool compare(ReportCall *call, Arena *arena, graft_document *const *documents,
                    const graft_eval_options *given) {
  Context *context = call->context;
  Graph *second = document_main_graph((Document *)documents[1]);
  if (second->context != context)
    return fail(context, STATUS_USAGE, "the documents are of different engines");
  if (given->has_tolerance && !(given->tolerance >= 0))
    return fail(context, STATUS_USAGE, "the tolerance must not be negative");
  EvalOptions options;
  ModelComparison comparison;
  if (!import_options(arena, &options, given) ||
      !models_compare(arena, &comparison, document_main_graph((Document *)documents[0]), second,
                      &options, given->has_tolerance ? given->tolerance : -1))
    return false;
  const char **files = NULL;
  if (given->folder && !comparison.is_same)
    files = save_tensors(arena, given->folder, comparison.inputs, comparison.input_count);
  report_comparison(call, &comparison, files);
  return comparison.is_same && !failed(context);
}

graft_status graft_compare(graft_buffer *report, bool *is_same, graft_document *first,
                           graft_document *second, const graft_eval_options *options,
                           unsigned flags) {
  *report = (graft_buffer){0};
  *is_same = false;
  if (!first || !second) return GRAFT_USAGE;
  Context *context = ((Document *)first)->context;
  Arena arena = {.context = context};
  Buffer text = {.context = context};
  ReportCall call = report_call(context, &text, flags);
  Limits outer = impose_limits(engine_of(context));
  bool is_found_same =
      compare(&call, &arena, (graft_document *[]){first, second}, options ? options : &no_options);
  restore_limits(context, outer);
  arena_free(&arena);
  graft_status status = engine_return_text(engine_of(context), report, &text);
  *is_same = is_found_same && status == GRAFT_OK;
  return status;
}

void graft_outputs_free(graft_outputs *outputs) {
  if (!outputs) return;
  arena_free(&outputs->arena);
  mem_free(outputs->arena.context, outputs);
}
