// Sources, assertions, calls, branches and loops.
#include "eval/operator.h"

static bool give_constant(Operation *operation) {
  Tensor *tensor = &operation->instruction->constant;
  if (tensor->dtype || attr_to_tensor(operation->machine->arena, tensor,
                                      node_own_attr(operation->node, STR("value"))))
    return give(operation, datum_of_tensor(operation->context, tensor, NULL));
  forgive_bad_data(operation->context);
  return element_size(node_type(operation->node, "dtype"))
             ? operation_raise(operation, "its value is malformed")
             : operation_give_up(operation, "its value is not a plain tensor");
}

static bool miss_feed(Operation *operation) {
  return operation_raise(operation, "it must be fed");
}

static bool check_assertion(Operation *operation) {
  const Tensor *condition = &operation->in[0]->tensor;
  if (condition->shape.rank != 0)
    return operation_raise_shape(operation, "the condition", condition->shape, SHAPE_SCALAR);
  if (tensor_int(condition, 0)) return true;
  enum { SHOWN_ELEMENTS = 3 };
  Buffer text = {.context = operation->context};
  for (size_t i = 1; i < operation->in_count && text.size < REASON_CAPACITY; i++) {
    const Tensor *data = &operation->in[i]->tensor;
    buffer_append(&text, i == 1 ? STR(": ") : STR(" "));
    if (data->shape.rank == 0 && operation->in[i]->kind == DATUM_TENSOR)
      tensor_print_element(&text, data, 0);
    else
      tensor_print(&text, data, SHOWN_ELEMENTS);
  }
  operation_raise(operation, "the assertion failed%.*s", (int)text.size,
                  text.size ? text.data : "");
  buffer_free(&text);
  return false;
}

// As in Python: a scalar is true unless it is zero or empty, and any other tensor unless it is
// empty.
static bool is_true(const Tensor *tensor) {
  if (tensor->shape.rank != 0) return tensor->count > 0;
  return tensor->dtype == DT_STRING ? tensor_string(tensor, 0).size > 0
                                    : tensor_double(tensor, 0) != 0;
}

static bool to_bool(Operation *operation) {
  return give_int(operation, DT_BOOL, is_true(&operation->in[0]->tensor));
}

static bool run_switch(Operation *operation) {
  const Tensor *selector = &operation->in[1]->tensor;
  if (selector->shape.rank != 0)
    return operation_raise_shape(operation, "the condition", selector->shape, SHAPE_SCALAR);
  int64_t count = node_output_count(operation->node), taken = tensor_int(selector, 0);
  if (taken < 0 || taken >= count) taken = count - 1;
  for (int64_t port = 0; port < count && keep_going(operation->context); port++)
    give(operation, port == taken ? datum_take(&operation->in[0]) : NULL);
  return !failed(operation->context);
}

static bool merge(Operation *operation) {
  size_t live = 0;
  while (!operation->in[live]) live++;
  return give(operation, datum_take(&operation->in[live])) &&
         give_int(operation, DT_INT32, (int64_t)live);
}

static bool run_function(Operation *operation, const Program *callee, Datum **arguments,
                         Datum **results) {
  Machine *machine = operation->machine;
  if (machine->depth >= MOST_NESTED_CALLS)
    return machine_stop(machine, EVAL_TOO_MUCH_WORK, operation->node,
                        "calls are nested over %d deep", MOST_NESTED_CALLS);
  machine->depth++;
  bool is_done = program_run(machine, callee, arguments, results);
  machine->depth--;
  return is_done;
}

static bool give_results(Operation *operation, const Program *callee, Datum **arguments) {
  for (size_t i = 0; i < callee->result_count; i++) give(operation, NULL);
  return !failed(operation->context) &&
         run_function(operation, callee, arguments, operation->out.items);
}

static bool call(Operation *operation) {
  return give_results(operation, operation->instruction->callees[0], operation->in);
}

static bool run_if(Operation *operation) {
  size_t branch = !is_true(&operation->in[0]->tensor);
  return give_results(operation, operation->instruction->callees[branch], operation->in + 1);
}

static bool run_case(Operation *operation) {
  size_t count = operation->instruction->callee_count;
  size_t branch =
      (uint64_t)int_input(operation, 0) < count ? (size_t)int_input(operation, 0) : count - 1;
  return give_results(operation, operation->instruction->callees[branch], operation->in + 1);
}

// `spare` has room for the loop's values, which stay among the inputs between rounds.
static bool run_round(Operation *operation, Datum **spare) {
  Program *const *callees = operation->instruction->callees;
  size_t count = operation->in_count;
  Datum *verdict = NULL;
  for (size_t i = 0; i < count; i++) spare[i] = datum_hold(operation->in[i]);
  bool goes_on =
      run_function(operation, callees[0], spare, &verdict) && verdict && is_true(&verdict->tensor);
  datum_release(operation->context, verdict);
  for (size_t i = 0; goes_on && i < count; i++) spare[i] = datum_take(&operation->in[i]);
  return goes_on && run_function(operation, callees[1], spare, operation->in) &&
         machine_count_step(operation->machine, operation->node);
}

static bool run_while(Operation *operation) {
  Program *const *callees = operation->instruction->callees;
  size_t count = operation->in_count;
  if (callees[0]->result_count != 1 || callees[1]->result_count != count)
    return operation_raise(operation, "its functions' results do not fit it");
  Datum **spare = mem_zeroed(operation->context, count, sizeof(Datum *));
  if (!spare) return false;
  operation->machine->loop_depth++;
  while (run_round(operation, spare)) continue;
  operation->machine->loop_depth--;
  for (size_t i = 0; i < count; i++) {
    datum_release(operation->context, spare[i]);
    give(operation, datum_take(&operation->in[i]));
  }
  mem_free(operation->context, (void *)spare);
  return machine_is_running(operation->machine);
}

OPERATOR(constant, "", give_constant);
OPERATOR(placeholder, "", miss_feed);
OPERATOR(assertion, "T*", check_assertion);
OPERATOR(to_bool, "T", to_bool);
OPERATOR(switch, ".T", run_switch);
OPERATOR(merge, "*", merge, ROLE_MERGE);
OPERATOR(call, "*", call, ROLE_CALL);
OPERATOR(if, "T*", run_if, ROLE_CALL);
OPERATOR(case, "I*", run_case, ROLE_CALL);
OPERATOR(while, "*", run_while, ROLE_WHILE);
