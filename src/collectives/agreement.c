// What the members of a group or of an instance must agree on.
#include "collectives/checker.h"

#include <inttypes.h>

typedef struct {
  const char *kind, *noun;
  int (*knowledge)(const Collective *); // 0 when nothing is known, and more the more is.
  bool (*agree)(const Collective *, const Collective *);
  void (*print)(Buffer *, const Collective *);
} Aspect;

static int size_knowledge(const Collective *member) {
  return member->group_size != KEY_UNKNOWN;
}

static bool sizes_agree(const Collective *a, const Collective *b) {
  return a->group_size == b->group_size;
}

static void print_size(Buffer *out, const Collective *member) {
  buffer_format(out, "%" PRId64, member->group_size);
}

static int op_knowledge(const Collective *member) {
  return member->op != NULL;
}

static bool ops_agree(const Collective *a, const Collective *b) {
  return a->op->kind == b->op->kind;
}

static void print_op(Buffer *out, const Collective *member) {
  buffer_append(out, str_from(collective_kind_name(member->op->kind)));
}

static int type_knowledge(const Collective *member) {
  return member->dtype != DT_INVALID;
}

static bool types_agree(const Collective *a, const Collective *b) {
  return a->dtype == b->dtype || a->dtype == DT_INVALID || b->dtype == DT_INVALID;
}

static void print_type(Buffer *out, const Collective *member) {
  buffer_append(out, str_from(dtype_name(member->dtype)));
}

static int shape_knowledge(const Collective *member) {
  int known = member->shape.rank != RANK_UNKNOWN;
  for (int i = 0; i < member->shape.rank; i++) known += member->shape.dims[i] != DIM_UNKNOWN;
  return known;
}

static bool shapes_agree(const Collective *a, const Collective *b) {
  if (a->shape.rank == RANK_UNKNOWN || b->shape.rank == RANK_UNKNOWN) return true;
  if (a->shape.rank != b->shape.rank) return false;
  for (int i = 0; i < a->shape.rank; i++) {
    int64_t one = a->shape.dims[i], other = b->shape.dims[i];
    if (one != other && one != DIM_UNKNOWN && other != DIM_UNKNOWN) return false;
  }
  return true;
}

static void print_shape(Buffer *out, const Collective *member) {
  shape_print(out, member->shape);
}

static int reduction_knowledge(const Collective *member) {
  return member->merge_op.size > 0;
}

static bool reductions_agree(const Collective *a, const Collective *b) {
  return str_equal(a->merge_op, b->merge_op) && a->divides == b->divides;
}

static void print_reduction(Buffer *out, const Collective *member) {
  buffer_append_printable(out, member->merge_op);
  if (member->divides) buffer_append(out, STR(", then Div"));
}

static const Aspect SIZE = {"group_size", "size", size_knowledge, sizes_agree, print_size};
static const Aspect OP = {"op", "op", op_knowledge, ops_agree, print_op};
static const Aspect TYPE = {"type", "type", type_knowledge, types_agree, print_type};
static const Aspect SHAPE = {"shape", "shape", shape_knowledge, shapes_agree, print_shape};
static const Aspect REDUCTION = {"reduction", "reduction", reduction_knowledge, reductions_agree,
                                 print_reduction};

// A member on the side of the majority, if there is one, so that the few are named and not the
// many.
static const Collective *spokesman(Members members, const Aspect *aspect) {
  const Collective *chosen = NULL;
  size_t lead = 0;
  for (size_t i = 0; i < members.count; i++) {
    const Collective *member = members.items[i];
    int knowledge = aspect->knowledge(member);
    if (!knowledge) continue;
    if (lead && !aspect->agree(chosen, member)) {
      lead--;
      continue;
    }
    if (!lead || knowledge > aspect->knowledge(chosen)) chosen = member;
    lead++;
  }
  return chosen;
}

// Mentions the spokesman and those who disagree with it. False when there are none.
static bool mention_dissent(Checker *checker, Members members, const Aspect *aspect,
                            const Collective *chosen) {
  bool has_dissent = false;
  for (size_t i = 0; chosen && i < members.count; i++) {
    const Collective *member = members.items[i];
    if (!aspect->knowledge(member) || aspect->agree(chosen, member)) continue;
    if (!has_dissent) {
      aspect->print(&checker->detail, chosen);
      mention(checker, chosen);
    }
    aspect->print(&checker->detail, member);
    mention(checker, member);
    has_dissent = true;
  }
  return has_dissent;
}

int64_t check_group_size(Checker *checker, Members group) {
  const Collective *chosen = spokesman(group, &SIZE);
  if (!chosen) return KEY_UNKNOWN;
  if (mention_dissent(checker, group, &SIZE, chosen)) {
    conclude(checker, SEVERITY_ERROR, SIZE.kind,
             "the members of group %" PRId64 " disagree on its size", chosen->group_key);
    return KEY_UNKNOWN;
  }
  if (chosen->group_size > 0) return chosen->group_size;
  mention_all(checker, group);
  conclude(checker, SEVERITY_ERROR, SIZE.kind,
           "group %" PRId64 " has size %" PRId64 ", which is not positive", chosen->group_key,
           chosen->group_size);
  return KEY_UNKNOWN;
}

static bool check_aspect(Checker *checker, Members members, const Aspect *aspect) {
  if (!mention_dissent(checker, members, aspect, spokesman(members, aspect))) return true;
  buffer_append(&checker->text, STR("the members of "));
  instance_print(&checker->text, members.items[0]);
  conclude(checker, SEVERITY_ERROR, aspect->kind, " disagree on the %s", aspect->noun);
  return false;
}

static void check_senders(Checker *checker, Members members, bool is_whole) {
  size_t senders = 0;
  for (size_t i = 0; i < members.count; i++) senders += !members.items[i]->op->receives;
  if (senders == 1 || (senders == 0 && !is_whole)) return;
  for (size_t i = 0; i < members.count; i++)
    if (senders == 0 || !members.items[i]->op->receives) mention(checker, members.items[i]);
  instance_print(&checker->text, members.items[0]);
  conclude(checker, SEVERITY_ERROR, "senders", " is a broadcast with %zu senders, and needs one",
           senders);
}

static void check_ranks(Checker *checker, Members members) {
  Map ranks = {0};
  for (size_t i = 0; i < members.count; i++) {
    const Collective *member = members.items[i];
    if (member->rank == KEY_UNKNOWN) continue;
    Str rank = {(const char *)&member->rank, sizeof member->rank};
    MapEntry *entry = map_entry(checker->context, &ranks, rank);
    if (!entry) break;
    bool is_taken = entry->number > 0 && member->rank >= 0;
    if (is_taken) mention(checker, members.items[entry->number - 1]);
    entry->number = (int64_t)i + 1;
    if (!is_taken && (member->group_size == KEY_UNKNOWN || member->rank < member->group_size))
      continue;
    mention(checker, member);
    conclude(checker, SEVERITY_ERROR, "rank", "rank %" PRId64 " of group %" PRId64 " is %s",
             member->rank, member->group_key, is_taken ? "taken twice" : "beyond its size");
  }
  map_free(checker->context, &ranks);
}

// Some ops join or cut their tensors along the first axis.
static void check_first_axis(Checker *checker, Members members) {
  const Collective *member = spokesman(members, &SHAPE);
  if (!member) return;
  CollectiveKind kind = member->op->kind;
  bool cuts = kind == COLLECTIVE_REDUCE_SCATTER || kind == COLLECTIVE_ALL_TO_ALL;
  bool is_scalar = member->shape.rank == 0 && (cuts || kind == COLLECTIVE_GATHER);
  int64_t rows = member->shape.rank > 0 ? member->shape.dims[0] : DIM_UNKNOWN;
  if (!is_scalar && !(cuts && rows > 0 && member->group_size > 0 && rows % member->group_size))
    return;
  describe_tensor(&checker->detail, member);
  mention(checker, member);
  instance_print(&checker->text, member);
  if (is_scalar)
    conclude(checker, SEVERITY_ERROR, SHAPE.kind, " needs a tensor with rows, not a scalar");
  else
    conclude(checker, SEVERITY_ERROR, SHAPE.kind,
             " cannot share %" PRId64 " rows among %" PRId64 " members", rows, member->group_size);
}

void check_meeting(Checker *checker, Members members, bool is_whole) {
  if (!check_aspect(checker, members, &OP)) return;
  check_aspect(checker, members, &TYPE);
  if (check_aspect(checker, members, &SHAPE)) check_first_axis(checker, members);
  check_aspect(checker, members, &REDUCTION);
  CollectiveKind kind = members.items[0]->op->kind;
  if (kind == COLLECTIVE_BROADCAST) check_senders(checker, members, is_whole);
  if (kind == COLLECTIVE_INITIALIZE) check_ranks(checker, members);
}

bool collectives_are_alike(const Collective *a, const Collective *b) {
  return ops_agree(a, b) && a->op->receives == b->op->receives && types_agree(a, b) &&
         shapes_agree(a, b);
}

void describe_tensor(Buffer *out, const Collective *collective) {
  buffer_format(out, "%s of %s", collective_kind_name(collective->op->kind),
                dtype_name(collective->dtype));
  if (collective->shape.rank != RANK_UNKNOWN) shape_print(out, collective->shape);
}
