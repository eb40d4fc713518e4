#include "data/ragged_roles.h"

#include "shapes/shapes.h"

static Str output_name(const Node *node, int64_t port) {
  const OpDef *def = node->op->def;
  for (uint32_t i = 0; def && i < def->output_count; i++) {
    port -= node_arg_size(node, &def->outputs[i]);
    if (port < 0) return def->outputs[i].name;
  }
  return STR("");
}

// The parsing ops name their outputs alike.
static Role role_of_parsed(const RoleQuestion *question) {
  static const struct {
    const char *word;
    Role role;
  } roles[] = {{"dense", ROLE_ROWS},    {"indices", ROLE_INDICES},
               {"shape", ROLE_SHAPE},   {"inner_splits", ROLE_INNER_SPLITS},
               {"splits", ROLE_SPLITS}, {"values", ROLE_ENTRIES}};
  if (question->inputs[0] != ROLE_ROWS || !inputs_are_shared(question, 1)) return ROLE_MIXED;
  Str name = output_name(question->node, question->port);
  for (size_t i = 0; i < COUNT_OF(roles); i++)
    if (str_contains(name, str_from(roles[i].word))) return roles[i].role;
  return ROLE_MIXED;
}

static Role role_of_decoded(const RoleQuestion *question) {
  int64_t split_count = node_int(question->node, "output_ragged_rank", -1);
  if (question->inputs[0] != ROLE_ROWS || split_count < 0) return ROLE_MIXED;
  if (question->port == split_count) return split_count ? ROLE_ENTRIES : ROLE_ROWS;
  return question->port == 0 ? ROLE_SPLITS : ROLE_INNER_SPLITS;
}

// Whether the inputs from `first` up to `end` say which entries belong to which record.
static bool is_partition(const RoleQuestion *question, size_t first, size_t end) {
  const Role *roles = question->inputs;
  if (first + 2 == end && roles[first] == ROLE_COUNT) return roles[first + 1] == ROLE_ROW_IDS;
  for (size_t i = first; i < end; i++)
    if (roles[i] != (i == first ? ROLE_SPLITS : ROLE_INNER_SPLITS)) return false;
  return first < end;
}

static bool encodes_rows(const RoleQuestion *question) {
  size_t last = question->node->input_count - 1;
  if (last == 0) return question->inputs[0] == ROLE_ROWS;
  return is_partition(question, 0, last) && question->inputs[last] == ROLE_ENTRIES;
}

static bool has_ints(Value value, const int64_t *wanted, size_t wanted_count) {
  size_t count;
  const int64_t *items = value.node ? value_known_ints(value, &count) : NULL;
  return items && count == wanted_count && memcmp(items, wanted, count * sizeof *items) == 0;
}

// The shape that it is given could cut rows off.
static bool pads_rows(const RoleQuestion *question) {
  const Role *roles = question->inputs;
  if (!is_partition(question, 3, question->node->input_count)) return false;
  size_t count;
  const int64_t *shape = value_known_ints(node_input(question->node, 0), &count);
  bool keeps_rows = roles[0] == ROLE_SHAPE || (shape && count && shape[0] == -1);
  return keeps_rows && roles[1] == ROLE_ENTRIES && roles[2] == ROLE_SHARED;
}

static bool has_roles(const RoleQuestion *question, const Role *wanted, size_t count) {
  return question->node->input_count >= count && inputs_are_shared(question, count) &&
         memcmp(question->inputs, wanted, count * sizeof *wanted) == 0;
}

#define HAS_ROLES(question, ...)                                                                   \
  has_roles(question, (Role[]){__VA_ARGS__}, COUNT_OF(((Role[]){__VA_ARGS__})))

static bool makes_rows(const RoleQuestion *question) {
  const Node *node = question->node;
  if (node_is(node, "RaggedTensorToVariant")) return encodes_rows(question);
  if (node_is(node, "RaggedTensorToTensor")) return pads_rows(question);
  if (node_is(node, "SparseToDense"))
    return HAS_ROLES(question, ROLE_INDICES, ROLE_SHAPE, ROLE_ENTRIES);
  if (node_is(node, "SerializeSparse") || node_is(node, "SerializeManySparse"))
    return HAS_ROLES(question, ROLE_INDICES, ROLE_ENTRIES, ROLE_SHAPE);
  // Both of these give the lengths of the rows.
  if (node_is(node, "Sub")) return HAS_ROLES(question, ROLE_ENDS, ROLE_STARTS);
  return (node_is(node, "Bincount") || node_is(node, "DenseBincount")) &&
         question->inputs[0] == ROLE_ROW_IDS && inputs_are_shared(question, 2);
}

static bool slices(const Node *node, const int64_t *begin, const int64_t *end, size_t count,
                   int64_t begin_mask, int64_t end_mask) {
  return has_ints(node_input(node, 1), begin, count) && has_ints(node_input(node, 2), end, count) &&
         has_ints(node_input(node, 3), (int64_t[]){1, 1}, count) &&
         node_int(node, "begin_mask", 0) == begin_mask && node_int(node, "end_mask", 0) == end_mask;
}

// indices[:, 0], splits[1:] and splits[:-1]
static Role role_of_slice(const Node *node, Role whole) {
  if (whole == ROLE_INDICES && slices(node, (int64_t[]){0, 0}, (int64_t[]){0, 1}, 2, 1, 1))
    return ROLE_ROW_IDS;
  if (whole != ROLE_SPLITS) return ROLE_MIXED;
  if (slices(node, (int64_t[]){1}, (int64_t[]){0}, 1, 0, 1)) return ROLE_ENDS;
  return slices(node, (int64_t[]){0}, (int64_t[]){-1}, 1, 1, 0) ? ROLE_STARTS : ROLE_MIXED;
}

// concat([[0], cumsum(lengths)]) gives splits. Any other running sum mixes the rows.
static bool sums_lengths(const RoleQuestion *question) {
  const Node *node = question->node;
  return node_is(node, "Cumsum") && HAS_ROLES(question, ROLE_ROWS) &&
         value_shape(node_input(node, 0)).rank <= 1 && !node_bool(node, "exclusive") &&
         !node_bool(node, "reverse");
}

Role role_of_ragged_part(const RoleQuestion *question) {
  const Node *node = question->node;
  Role first = question->inputs[0];
  if (node_has_trait(node, TRAIT_PARSES_ROWS)) return role_of_parsed(question);
  if (node_is(node, "RaggedTensorFromVariant")) return role_of_decoded(question);
  if (node_is(node, "StridedSlice")) return role_of_slice(node, first);
  if (node_is(node, "Reshape") && first == ROLE_ROW_IDS)
    return has_ints(node_input(node, 1), (int64_t[]){-1}, 1) ? first : ROLE_MIXED;
  if (sums_lengths(question)) return ROLE_ENDS;
  if (node_is(node, "ConcatV2") && node->input_count == 3 &&
      HAS_ROLES(question, ROLE_SHARED, ROLE_ENDS))
    return has_ints(node_input(node, 0), (int64_t[]){0}, 1) ? ROLE_SPLITS : ROLE_MIXED;
  return makes_rows(question) ? ROLE_ROWS : ROLE_MIXED;
}
