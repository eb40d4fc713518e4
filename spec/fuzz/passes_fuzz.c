// Runs every standard step and report on mutated graphs. A step that succeeds on a sound graph must
// leave a sound one, and undoing a step must give back the very bytes that were loaded.
// FUZZ_STEP names one step to give all the time to.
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
static size_t sole_step = SIZE_MAX;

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

static size_t find_step(const char *name) {
  for (size_t i = 0; i < STANDARD_STEP_COUNT; i++)
    if (strcmp(standard_steps[i].step, name) == 0) return i;
  fprintf(stderr, "FUZZ_STEP: there is no standard step named %s\n", name);
  exit(2);
}

static void start(void) {
  const char *wanted = getenv("FUZZ_STEP");
  if (wanted && *wanted) sole_step = find_step(wanted);
  context_init(&context, NULL, NULL);
  registry = registry_new(&context);
  if (graft_engine_new(&engine, 0) != GRAFT_OK) abort();
  graft_set_memory_limit(engine, (size_t)256 << 20);
  for (size_t i = 0; i < STANDARD_STEP_COUNT; i++) {
    if (sole_step != SIZE_MAX && sole_step != i) continue;
    graft_step step = {.name = standard_steps[i].step};
    require(!graft_plan_new(&plans[i], engine, &step, 1, standard_steps[i].params), step.name,
            "it loads");
    graft_plan_on_step(plans[i], inspect_result, NULL);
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

static void run_report(graft_document *document, const StandardStep *report) {
  graft_buffer answer;
  graft_document *documents[] = {document, document};
  graft_report(&answer, NULL, engine, report->step, documents, report_input_count(report),
               report->params, 0);
  graft_buffer_free(engine, &answer);
}

// An input may end in a field that chooses one step or report. A seed has none, and gets them all.
enum { CHOICE_TAG = VARINT_TAG(15), CHOICE_SIZE = 2, CHOICES = STANDARD_STEP_COUNT + REPORT_COUNT };

static size_t take_choice(const uint8_t *data, size_t *size) {
  if (*size < CHOICE_SIZE || data[*size - CHOICE_SIZE] != CHOICE_TAG) return CHOICES;
  *size -= CHOICE_SIZE;
  return data[*size + 1] % CHOICES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!engine) start();
  size_t choice = take_choice(data, &size);
  if (sole_step != SIZE_MAX) choice = sole_step;
  graft_document *document;
  if (graft_load_borrowed(&document, engine, data, size, NULL) != GRAFT_OK) return 0;
  graft_format format = graft_document_format(document);
  bool is_binary =
      format == GRAFT_GRAPH_DEF || format == GRAFT_META_GRAPH || format == GRAFT_SAVED_MODEL;
  graft_keep(document, "y");
  for (size_t i = 0; is_binary && i < CHOICES; i++) {
    if (choice != i && choice != CHOICES) continue;
    if (i < STANDARD_STEP_COUNT)
      run_step(document, i, (Str){(const char *)data, size});
    else
      run_report(document, &reports[i - STANDARD_STEP_COUNT]);
  }
  graft_document_free(document);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  if (capacity <= CHOICE_SIZE) return size;
  uint64_t random = seed;
  size_t choice = take_choice(data, &size);
  if (choice == CHOICES || next_random(&random) % 16 == 0) choice = next_random(&random) % CHOICES;
  bool is_saved_model = size && data[0] == VARINT_TAG(1);
  ContainerKind kind = is_saved_model ? CONTAINER_SAVED_MODEL : CONTAINER_GRAPH_DEF;
  capacity -= CHOICE_SIZE;
  size = mutate_message(container_schema(kind), data, size < capacity ? size : capacity, capacity,
                        random);
  data[size] = CHOICE_TAG;
  data[size + 1] = (uint8_t)choice;
  return size + CHOICE_SIZE;
}
