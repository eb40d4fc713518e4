// Runs every standard step and report on mutated graphs. A step that succeeds on a sound graph must
// leave a sound one, and undoing a step must give back the very bytes that were loaded.
// FUZZ_STEP names one step to give all the time to, or is `reports`.
#include "../c/standard_steps.h"
#include "format/identify.h"
#include "fuzz.h"
#include "graft.h"
#include "graph/document.h"
#include "graph/verify.h"
#include "mutate_message.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

static graft_engine *engine;
static graft_plan *plans[STANDARD_STEP_COUNT];
static Context context; // For the verifier, which graft.h does not offer by itself.
static OpRegistry *registry;
static graft_document *fixtures[REPORT_COUNT]; // What a report on two graphs compares with.

// An input may end in a field that chooses one step or report. A seed has none, and gets them all.
enum { CHOICE_TAG = VARINT_TAG(15), CHOICE_SIZE = 2, CHOICES = STANDARD_STEP_COUNT + REPORT_COUNT };
static size_t first_choice = 0, choice_count = CHOICES;

static void require(bool holds, const char *step, const char *promise) {
  if (holds) return;
  fprintf(stderr, "%s: not true: %s (%s)\n", step, promise, graft_error(engine));
  abort();
}

static void keep_fault(void *data, const Node *node, Fault fault, const char *text) {
  (void)fault;
  snprintf(data, MESSAGE_CAPACITY, "sound, as %s: %s", LABEL(node), text);
}

// Leaves `fault` empty for a sound graph.
static void find_fault(char fault[MESSAGE_CAPACITY], Str bytes) {
  Document *document = document_from_bytes(&context, registry, bytes, "graph", false);
  snprintf(fault, MESSAGE_CAPACITY, "%s", context.message);
  for (size_t i = 0; document && i < document->graphs.count; i++)
    EACH_BODY (body, document->graphs.items[i]) {
      EACH_NODE (node, body) node_verify(node, keep_fault, fault);
      for (size_t j = 0; j < body->results.count; j++)
        node_verify(body->results.items[j], keep_fault, fault);
      body_find_cycles(body, keep_fault, fault);
    }
  document_free(document);
  clear_error(&context);
}

static bool input_is_sound;

// Declines, so that the step is undone.
static graft_status inspect_result(void *data, graft_document *document, const char *step) {
  (void)data;
  graft_buffer saved;
  require(!graft_save_buffer(&saved, document, graft_document_format(document)), step, "it saves");
  char fault[MESSAGE_CAPACITY] = "";
  if (input_is_sound) find_fault(fault, (Str){saved.data, saved.size});
  require(!fault[0], step, fault);
  graft_buffer_free(engine, &saved);
  return graft_fail(engine, GRAFT_DECLINED, "inspected");
}

static void narrow_choices(const char *name) {
  if (strcmp(name, "reports") == 0) {
    first_choice = STANDARD_STEP_COUNT;
    choice_count = REPORT_COUNT;
    return;
  }
  choice_count = 1;
  for (first_choice = 0; first_choice < STANDARD_STEP_COUNT; first_choice++)
    if (strcmp(standard_steps[first_choice].step, name) == 0) return;
  fprintf(stderr, "FUZZ_STEP: there is no standard step named %s\n", name);
  exit(2);
}

static void prepare_step(size_t index) {
  graft_step step = {.name = standard_steps[index].step};
  require(!graft_plan_new(&plans[index], engine, &step, 1, standard_steps[index].params), step.name,
          "it loads");
  graft_plan_on_step(plans[index], inspect_result, NULL);
}

static void prepare_report(size_t index) {
  char path[MESSAGE_CAPACITY];
  snprintf(path, sizeof path, "spec/fixtures/graphs/%s", reports[index].fixture);
  if (report_input_count(&reports[index]) == 2)
    require(!graft_load(&fixtures[index], engine, path), path, "it loads");
}

static void start(void) {
  const char *wanted = getenv("FUZZ_STEP");
  if (wanted && *wanted) narrow_choices(wanted);
  context_init(&context, NULL, NULL);
  registry = registry_new(&context);
  if (graft_engine_new(&engine, 0) != GRAFT_OK) abort();
  graft_set_memory_limit(engine, (size_t)256 << 20);
  for (size_t i = first_choice; i < first_choice + choice_count; i++) {
    if (i < STANDARD_STEP_COUNT)
      prepare_step(i);
    else
      prepare_report(i - STANDARD_STEP_COUNT);
  }
}

static void run_step(graft_document *document, size_t index, Str input) {
  const char *step = standard_steps[index].step;
  char fault[MESSAGE_CAPACITY];
  find_fault(fault, input);
  input_is_sound = !fault[0];
  require(graft_plan_run(plans[index], document, 0) != GRAFT_NO_MEMORY, step, "it has memory");
  graft_buffer left;
  graft_save_buffer(&left, document, graft_document_format(document));
  require(str_equal((Str){left.data, left.size}, input), step, "it is undone");
  graft_buffer_free(engine, &left);
}

static void ask(const StandardStep *report, graft_document *const documents[2], unsigned flags) {
  graft_buffer answer;
  graft_status status = graft_report(&answer, NULL, engine, report->step, documents,
                                     report_input_count(report), report->params, flags);
  require(status != GRAFT_NO_MEMORY, report->step, "it has memory");
  graft_buffer_free(engine, &answer);
}

static void run_report(graft_document *document, size_t index) {
  ask(&reports[index], (graft_document *[]){document, document}, 0);
  ask(&reports[index], (graft_document *[]){document, fixtures[index]}, GRAFT_JSON);
}

static size_t take_choice(const uint8_t *data, size_t *size) {
  if (*size < CHOICE_SIZE || data[*size - CHOICE_SIZE] != CHOICE_TAG) return CHOICES;
  *size -= CHOICE_SIZE;
  return first_choice + data[*size + 1] % choice_count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!engine) start();
  size_t choice = take_choice(data, &size);
  graft_document *document;
  if (graft_load_borrowed(&document, engine, data, size, NULL) != GRAFT_OK) return 0;
  graft_format format = graft_document_format(document);
  bool is_binary =
      format == GRAFT_GRAPH_DEF || format == GRAFT_META_GRAPH || format == GRAFT_SAVED_MODEL;
  graft_keep(document, "y");
  for (size_t i = first_choice; is_binary && i < first_choice + choice_count; i++) {
    if (choice != i && choice != CHOICES) continue;
    if (i < STANDARD_STEP_COUNT)
      run_step(document, i, (Str){(const char *)data, size});
    else
      run_report(document, i - STANDARD_STEP_COUNT);
  }
  graft_document_free(document);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  if (capacity <= CHOICE_SIZE) return size;
  uint64_t random = seed;
  size_t choice = take_choice(data, &size);
  if (choice == CHOICES || next_random(&random) % 16 == 0)
    choice = first_choice + next_random(&random) % choice_count;
  bool is_saved_model = size && data[0] == VARINT_TAG(1);
  ContainerKind kind = is_saved_model ? CONTAINER_SAVED_MODEL : CONTAINER_GRAPH_DEF;
  capacity -= CHOICE_SIZE;
  size = mutate_message(container_schema(kind), data, size < capacity ? size : capacity, capacity,
                        random);
  data[size] = CHOICE_TAG;
  data[size + 1] = (uint8_t)(choice - first_choice);
  return size + CHOICE_SIZE;
}
