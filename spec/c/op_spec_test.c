// The grammar of spec strings, declarations, and the collective ops that are declared with them.
#include "check.h"
#include "format/message.h"
#include "op_text.h"
#include "proto/op.pb-c.h"

static Context context;
static OpRegistry *registry;

static bool fails_with(const char *text) {
  bool holds = failed(&context) && strstr(context.message, text);
  if (!holds) fprintf(stderr, "wanted \"%s\", got \"%s\"\n", text, context.message);
  clear_error(&context);
  return holds;
}

static bool reads_as(const char *spec, const char *wanted) {
  const OpDef *def = registry_declare(registry, &(OpSpec){.name = "Op", .attrs = SPECS(spec)});
  Buffer text = {.context = &context};
  if (def) op_attr_print(&text, &def->attrs[0]);
  bool holds = str_is(buffer_str(&text), wanted);
  if (!holds)
    fprintf(stderr, "got %.*s%s\n", (int)text.size, def ? text.data : "", context.message);
  buffer_free(&text);
  clear_error(&context);
  return holds;
}

static void test_attrs(void) {
  static const char *const cases[][2] = {
      {" n : int>=-2=-1 ", "n: int >= -2 = -1"},
      {"f: float = 0", "f: float = 0"},
      {"f: float = -inf", "f: float = -inf"},
      {"s: string = \"a;\\t'b\"", "s: string = 'a;\\011\\'b'"},
      {"s: {\"a,}\", 'b',} = 'b'", "s: {'a,}', 'b'} = 'b'"},
      {"T: {float16, float64} = DT_HALF", "T: {half, double} = DT_HALF"},
      {"T: realnumbertype", "T: {realnumbertype}"},
      {"T: list({quantizedtype, bool}) >= 2", "T: list({quantizedtype, bool}) >= 2"},
      {"list: list (bool) = [true,false]", "list: list(bool) = [true, false]"},
      {"l: list(int) = []", "l: list(int) = []"},
      {"s: shape = { dim { size: -1 } }", "s: shape = { dim { size: -1 } }"},
      {"s: list(shape) = [{}, {unknown_rank: true}]",
       "s: list(shape) = [{}, { unknown_rank: true }]"},
      {"t: tensor = {dtype: DT_FLOAT float_val: 2}",
       "t: tensor = { dtype: DT_FLOAT float_val: 2 }"},
      {"f: list(func) = [{name: 'g'}]", "f: list(func) = [{ name: \"g\" }]"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) CHECK(reads_as(cases[i][0], cases[i][1]));
}

static void test_bad_attrs(void) {
  static const char *const cases[][2] = {
      {"", "a name is missing"},
      {"1n: int", "expected a name at '1n: int'"},
      {"n int", "op 'Op': attribute 'n int': expected ':' after the name at 'int'"},
      {"n: integer", "'integer' is not a kind of attribute"},
      {"n: list(list(int))", "'list' is not a kind"},
      {"n: list(int", "')' is missing"},
      {"n: int >= x", "an integer after '>='"},
      {"n: int > 1", "expected '>=', '=' or the end at '> 1'"},
      {"n: int =", "the default after '=' is missing"},
      {"n: int = 1.5", "'1.5' is not a value of kind int"},
      {"n: int = [1]", "is not a value of kind int"},
      {"n: int >= 1 = 0", "the default is 0, but must be at least 1"},
      {"n: float >= 1", "only an int or a list can have a minimum"},
      {"l: list(int) = 1", "such as [-1]"},
      {"l: list(int) = [1] s: 'x'", "is a list(string), but must be a list(int)"},
      {"l: list(int) >= 2 = [1]", "has length 1, but must have at least 2"},
      {"l: list(int) >= -1", "cannot be negative"},
      {"s: {'a', 'b'} = 'c'", "is 'c', but must be one of {'a', 'b'}"},
      {"s: {'a', float}", "expected a quoted string"},
      {"s: {'a\\'}", "a closing quote is missing"},
      {"T: {}", "expected a type"},
      {"T: {flaot}", "'flaot' is not a type; did you mean 'float'?"},
      {"T: {float} = DT_INT32", "is int32, but must be one of {float}"},
      {"T: type = float", "such as DT_FLOAT"},
      {"float: int", "this is the name of a type"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    CHECK(!registry_declare(registry, &(OpSpec){.name = "Op", .attrs = SPECS(cases[i][0])}));
    CHECK(context.status == STATUS_USAGE && fails_with(cases[i][1]));
  }
}

static const OpDef *declare_inputs(const char *first, const char *second) {
  OpSpec spec = {.name = "Op",
                 .inputs = SPECS(first, second),
                 .attrs =
                     SPECS("N: int", "M: int >= -1", "T: type", "Ts: list(type)", "s: string")};
  return registry_declare(registry, &spec);
}

static void test_args(void) {
  const OpDef *def = declare_inputs("a: Ref( N*T )", "b: Ts");
  CHECK(def->inputs[0].is_ref && str_is(def->inputs[0].number_attr, "N"));
  CHECK(str_is(def->inputs[0].type_attr, "T") && str_is(def->inputs[1].type_list_attr, "Ts"));
  CHECK(def->attrs[0].minimum == 1 && def->attrs[3].minimum == 1 && def->flags == 0);
  CHECK(declare_inputs("a: N * resource", NULL)->flags == OP_STATEFUL);

  static const char *const cases[][2] = {
      {"a: Tz", "input 'a: Tz': 'Tz' is neither a type nor one of the op's attributes"},
      {"a: Count * T", "'Count' is not one of the op's attributes"},
      {"a: s", "attribute 's' must be a type or a list(type)"},
      {"a: s * T", "only an int or a list can have a minimum"},
      {"a: M * T", "needs a minimum of 0 or more"},
      {"a: N * Ts", "a list of types cannot be repeated"},
      {"a: float_ref", "Ref(type)"},
      {"a: Ref(T", "')' is missing"},
      {"a: T T", "expected the end at 'T'"},
      {"b: T", "input 'b': another one has this name"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    CHECK(!declare_inputs(cases[i][0], "b: float") && fails_with(cases[i][1]));
}

static void test_declaring(void) {
  CHECK(!registry_declare(registry, &(OpSpec){.name = "My Op"}) && fails_with("a name starts"));
  CHECK(!registry_declare(registry, &(OpSpec){.name = "A", .attrs = SPECS("n: int", "n: bool")}) &&
        fails_with("another attribute has this name"));

  const OpDef *before = registry_find(registry, STR("Neg"));
  size_t version = registry_version(registry);
  const OpDef *after =
      registry_declare(registry, &(OpSpec){.name = "Neg", .flags = OP_DO_NOT_OPTIMIZE});
  CHECK(registry_find(registry, STR("Neg")) == after && registry_version(registry) > version);
  CHECK(before->input_count == 1 && after->flags == (OP_DO_NOT_OPTIMIZE | OP_STATEFUL));
}

static bool declare_list(const char *text) {
  Buffer list = {.context = &context};
  bool declared = message_parse(&list, &tensorflow__op_list__descriptor, str_from(text)) &&
                  registry_declare_list(registry, buffer_str(&list));
  buffer_free(&list);
  return declared;
}

static void test_lists(void) {
  CHECK(!declare_list(
      "op { name: 'Good' } op { name: 'Bad' input_arg { name: 'x' type_attr: 'T' } }"));
  CHECK(fails_with("op 'Bad': input 'x': attribute 'T' is not declared"));
  CHECK(!registry_find(registry, STR("Good")));
  CHECK(!declare_list("op { name: 'Good' } op { name: 'Good' }") && fails_with("listed twice"));
  CHECK(declare_list("op { name: 'Good' is_commutative: true } op { name: 'Neg' }"));
  CHECK(registry_find(registry, STR("Good"))->flags == OP_COMMUTATIVE);
  CHECK(registry_find(registry, STR("Neg"))->flags & OP_DO_NOT_OPTIMIZE);
}

static void test_table_prints_as_it_parses(void) {
  Arena arena = {.context = &context};
  size_t count;
  const Str *names = registry_names(registry, &arena, &count);
  for (size_t i = 0; i < count; i++)
    CHECK(survives_printing(&arena, registry_find(registry, names[i])));
  arena_free(&arena);
}

int main(void) {
  context_init(&context, NULL, NULL);
  registry = registry_new(&context);
  test_table_prints_as_it_parses();
  test_attrs();
  test_bad_attrs();
  test_args();
  test_declaring();
  test_lists();
  registry_free(registry);
  CHECK(context.bytes_in_use == 0);
  return check_summary();
}
