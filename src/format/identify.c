#include "format/identify.h"

#include "base/quote.h"
#include "format/fields.h"
#include "format/foreign.h"
#include "format/text/encoding.h"
#include "format/text/lexer.h"
#include "format/text/names.h"
#include "proto/saved_model.pb-c.h"

#include <fcntl.h>
#include <unistd.h>

#define NOT_A_GRAPH "not a GraphDef, MetaGraph or SavedModel"

static const MessageSchema *const schemas[] = {
    [CONTAINER_GRAPH_DEF] = &tensorflow__graph_def__descriptor,
    [CONTAINER_META_GRAPH] = &tensorflow__meta_graph_def__descriptor,
    [CONTAINER_SAVED_MODEL] = &tensorflow__saved_model__descriptor,
};

const MessageSchema *container_schema(ContainerKind kind) {
  return schemas[kind];
}

bool fail_foreign(Context *context, const char *description) {
  return fail(context, STATUS_BAD_INPUT, NOT_A_GRAPH ": it appears to be %s", description);
}

// Protobuf reads one message as another without complaint, taking submessages for strings.
static bool is_really_a_message(Str string) {
  if (string.size == 0 || (uint8_t)string.data[0] >= ' ') return false;
  for (WireField field; wire_next(&string, &field);) continue;
  return string.size == 0;
}

static Str graph_in(Str message, ContainerKind kind) {
  if (kind == CONTAINER_SAVED_MODEL) message = wire_get_bytes(message, SAVED_MODEL_META_GRAPH);
  return kind == CONTAINER_GRAPH_DEF ? message : wire_get_bytes(message, META_GRAPH_GRAPH);
}

// Whether a message that reads without fault is more than a chance fit. A sound first node settles
// it, so that any number of unknown fields can stand beside one.
static bool is_plausible(const Validation *validation, ContainerKind kind) {
  Str graph = graph_in(validation->message, kind), node = {0};
  if (kind != CONTAINER_GRAPH_DEF && !graph.data) return false;
  if (!wire_next_bytes(&graph, GRAPH_NODE, &node))
    return validation->known_fields > 2 * validation->unknown_fields;
  Str name = wire_get_bytes(node, NODE_DEF_NAME), op = wire_get_bytes(node, NODE_DEF_OP);
  if (op.size) return !is_really_a_message(op);
  return !validation->unknown_fields && !is_really_a_message(name) &&
         !is_really_a_message(wire_get_bytes(node, NODE_DEF_INPUT));
}

// No other kind has two fields with a node's tag, unless files were concatenated.
static bool starts_with_two_nodes(Str bytes) {
  WireField first, second;
  return wire_next(&bytes, &first) && wire_next(&bytes, &second) && first.tag == GRAPH_NODE &&
         second.tag == GRAPH_NODE;
}

// The right schema sees deepest into a message, and so knows the most fields.
static int64_t fit_of(const Validation *validation) {
  bool has_odd_fault = validation->damage && validation->damage != DAMAGE_CUT_SHORT;
  return 2 * (int64_t)validation->known_fields - (int64_t)validation->unknown_fields -
         2L * has_odd_fault;
}

static bool validate_as_best_kind(Context *context, Str bytes, ContainerKind *kind,
                                  Validation *best) {
  bool has_nodes = starts_with_two_nodes(bytes);
  if (has_nodes) *kind = CONTAINER_GRAPH_DEF;
  if (!validate_message(context, best, schemas[*kind], bytes)) return false;
  if (has_nodes && !best->damage && is_plausible(best, *kind)) return true;
  const ContainerKind first = *kind;
  for (ContainerKind other = CONTAINER_GRAPH_DEF; other <= CONTAINER_SAVED_MODEL; other++) {
    if (other == first) continue;
    Validation validation;
    if (!validate_message(context, &validation, schemas[other], bytes)) return false;
    if (fit_of(&validation) <= fit_of(best)) continue;
    *best = validation;
    *kind = other;
  }
  return true;
}

bool identify_binary(Context *context, Str bytes, ContainerKind *kind, Validation *validation) {
  if (!validate_as_best_kind(context, bytes, kind, validation)) return false;
  if (!validation->damage && is_plausible(validation, *kind)) return true;
  const char *description = foreign_message(bytes);
  if (description) return fail_foreign(context, description);
  if (!validation->damage)
    return fail(context, STATUS_BAD_INPUT,
                *kind == CONTAINER_GRAPH_DEF || validation->unknown_fields
                    ? NOT_A_GRAPH ": it is a protobuf message of another type"
                    : "the %s holds no graph",
                schemas[*kind]->short_name);
  if (validation->known_fields > validation->unknown_fields) return true;
  validation_fail(context, validation);
  return fail_within(context, NOT_A_GRAPH ", or damaged from the start");
}

// The three kinds have no field name in common.
bool identify_text(Context *context, Str text, ContainerKind *kind) {
  Lexer lexer = lexer_new(context, text);
  while (lexer_peek(&lexer) == '#') {
    lexer.at += str_find(lexer_rest(&lexer), '\n');
    lexer_skip_space(&lexer);
  }
  Str start = lexer_rest(&lexer);
  if (start.size == 0)
    return fail(context, STATUS_BAD_INPUT, "the file holds only blank lines and comments");

  Suggestion suggestion = {.wanted = lexer_take_word(&lexer)};
  for (*kind = CONTAINER_GRAPH_DEF; *kind <= CONTAINER_SAVED_MODEL; ++*kind) {
    if (field_named(schemas[*kind], suggestion.wanted, NULL)) return true;
    offer_field_names(&suggestion, schemas[*kind]);
  }
  *kind = CONTAINER_GRAPH_DEF;
  const char *description = foreign_text(start);
  if (description)
    return lexer_fail(&lexer, start.data, NOT_A_GRAPH ": it appears to be %s", description);
  if (suggestion.wanted.size == 0)
    return lexer_fail_expected(&lexer, "a field of a GraphDef, MetaGraph or SavedModel");
  return lexer_fail(&lexer, start.data, NOT_A_GRAPH ": none has a field %s%s",
                    QUOTED(suggestion.wanted), HINT(&suggestion));
}

// A MetaGraph's graph comes first or second, where a GraphDef has its first two nodes.
static bool has_second_node(int descriptor, Str head) {
  uint64_t tag, size;
  Str rest = head;
  char next = 0;
  return wire_read_varint(&rest, &tag) && tag == GRAPH_NODE && wire_read_varint(&rest, &size) &&
         size <= WIRE_MAX_SIZE &&
         pread(descriptor, &next, 1, (off_t)(head.size - rest.size + size)) == 1 &&
         next == GRAPH_NODE;
}

bool file_may_hold_model(Context *context, const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  char start[4096];
  ssize_t size = read(descriptor, start, sizeof start);
  Str head = {start, size > 0 ? (size_t)size : 0};
  ContainerKind kind = CONTAINER_GRAPH_DEF;
  bool is_graph_def = is_text(head)
                          ? identify_text(context, head, &kind) && kind == CONTAINER_GRAPH_DEF
                          : has_second_node(descriptor, head);
  close(descriptor);
  return forgive_bad_data(context) && !is_graph_def;
}
