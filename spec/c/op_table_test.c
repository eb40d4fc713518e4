// Every entry of the generated table is sound, and is parsed only when asked for.
#include "check.h"
#include "ops/registry.h"

static void test_every_entry(Context *context, OpRegistry *registry) {
  Arena arena = {.context = context};
  size_t count;
  const Str *names = registry_names(registry, &arena, &count);
  CHECK(count == 1897);
  for (size_t i = 0; i < count; i++) {
    const OpDef *def = registry_find(registry, names[i]);
    if (CHECK(def && str_equal(def->name, names[i]) &&
              op_def_validate(context, def, STATUS_FAILED)))
      continue;
    fprintf(stderr, "%s: %s\n", names[i].data, context->message);
    clear_error(context);
  }
  arena_free(&arena);
}

static void test_one_entry(OpRegistry *registry) {
  const OpDef *def = registry_find(registry, STR("AddN"));
  CHECK(def == registry_find(registry, STR("AddN")));
  CHECK(def->flags == (OP_COMMUTATIVE | OP_AGGREGATE));
  CHECK(def->input_count == 1 && str_is(def->inputs[0].number_attr, "N"));
  CHECK(op_def_attr(def, STR("N"))->minimum == 1);
  CHECK(registry_find(registry, STR("BatchMatrixInverse"))->removed_in == 13);
  CHECK(!registry_find(registry, STR("addn")) && !registry_find(registry, STR("")));
}

// Rows are found by a binary search, and a misspelt one would be found by nobody.
static void test_rows_of_facts(OpRegistry *registry) {
  Str previous = STR(""), name;
  for (uint32_t row = 1; row <= op_table_row_count(); row++, previous = name) {
    OpFacts facts = op_table_row(row, &name);
    const OpDef *def = registry_find(registry, name);
    bool takes_reference = false;
    for (uint32_t i = 0; def && i < def->input_count; i++) takes_reference |= def->inputs[i].is_ref;
    if (!CHECK(str_compare(previous, name) < 0) ||
        !CHECK(def || (facts.dataset.facts & DATASET_READER)) ||
        !CHECK(facts.effect != EFFECT_PURE || !takes_reference))
      fprintf(stderr, "in the row of %s\n", name.data);
  }
}

static void test_dtypes(void) {
  for (DType type = DT_FLOAT; type < DT_COUNT; type++) {
    DType ref = (DType)(type + DT_REF_OFFSET);
    CHECK(dtype_from_name(str_from(dtype_name(type))) == type);
    CHECK(dtype_from_name(str_from(dtype_name(ref))) == ref);
  }
  CHECK(dtype_from_name(STR("DT_INT64_REF")) == DT_INT64 + DT_REF_OFFSET);
  CHECK(dtype_from_name(STR("float16")) == DT_HALF);
  CHECK(dtype_from_name(STR("unknown")) == DT_INVALID && !dtype_from_name(STR("_ref")));
  CHECK(dtype_size((DType)77) == 0 && dtype_class((DType)-1) == DTYPE_OTHER);
}

int main(void) {
  Context context;
  context_init(&context, NULL, NULL);
  OpRegistry *registry = registry_new(&context);
  CHECK(context.bytes_in_use < 256);
  test_one_entry(registry);
  test_every_entry(&context, registry);
  test_rows_of_facts(registry);
  test_dtypes();
  registry_free(registry);
  CHECK(context.bytes_in_use == 0);
  return check_summary();
}
