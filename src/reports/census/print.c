// Spells a subgraph as a tree, for people or as a Lua pattern.
#include "graph/node.h"
#include "reports/census/census.h"

// Patterns with more parts than this are refused by the matcher.
enum { MOST_PARTS = 500, MOST_BLANKS = 4 };

typedef struct {
  Buffer *out;
  Node *const *nodes;
  size_t count;
  struct Member {
    size_t uses; // By the subgraph's own nodes.
    bool is_printed;
    Str label;
  } members[MAX_CENSUS_SIZE];
  size_t label_count, part_count;
  Arena arena;
  Map captures;
  bool cannot_be_said;
} Printer;

static struct Member *member_for(Printer *printer, const Node *node) {
  for (size_t i = 0; i < printer->count; i++)
    if (printer->nodes[i] == node) return &printer->members[i];
  return NULL;
}

static void start(Printer *printer, Buffer *out, Node *const *nodes, size_t count,
                  bool with_control) {
  *printer = (Printer){.out = out, .nodes = nodes, .count = count, .arena.context = out->context};
  for (size_t i = 0; i < count; i++) {
    uint32_t edges = with_control ? node_edge_count(nodes[i]) : nodes[i]->input_count;
    for (uint32_t j = 0; j < edges; j++) {
      struct Member *source = member_for(printer, nodes[i]->inputs[j].producer);
      if (source) source->uses++;
    }
  }
}

static void finish(Printer *printer) {
  map_free(printer->out->context, &printer->captures);
  arena_free(&printer->arena);
}

static Str numbered(Printer *printer, Str stem, size_t number) {
  Buffer *out = printer->out; // Its end serves as scratch space.
  size_t start = out->size;
  buffer_append(out, stem);
  buffer_append_int(out, (int64_t)number);
  Str text = failed(out->context) ? (Str){0}
                                  : arena_copy(&printer->arena, str_drop(buffer_str(out), start));
  out->size = start;
  return text;
}

// One more than the position of the last of the first `count` inputs that comes from a member.
static uint32_t inner_extent(Printer *printer, const Node *node, uint32_t count) {
  while (count && !member_for(printer, node->inputs[count - 1].producer)) count--;
  return count;
}

static void describe(Printer *printer, Value value, bool is_top);

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CENSUS_SIZE deep.
static void describe_inputs(Printer *printer, const Node *node) {
  Buffer *out = printer->out;
  const char *separator = "(";
  size_t blanks = 0;
  for (uint32_t i = 0; i < node_edge_count(node); i++) {
    Value value = edge_value(&node->inputs[i]);
    bool is_inner = member_for(printer, value.node);
    blanks = is_inner ? 0 : blanks + 1;
    if (!is_inner && (value.port == PORT_CONTROL || blanks > MOST_BLANKS + 1)) continue;
    buffer_append(out, str_from(separator));
    separator = ", ";
    if (is_inner)
      describe(printer, value, false);
    else
      buffer_append(out, blanks > MOST_BLANKS ? STR("...") : STR("_"));
  }
  buffer_push(out, ')');
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CENSUS_SIZE deep.
static void describe(Printer *printer, Value value, bool is_top) {
  Buffer *out = printer->out;
  const Node *node = value.node;
  struct Member *member = member_for(printer, node);
  bool is_first = !member->is_printed;
  member->is_printed = true;
  if (value.port == PORT_CONTROL) buffer_push(out, '^');
  if (is_first) buffer_append_printable(out, node->op->name);
  if (is_first && member->uses + is_top > 1)
    member->label = numbered(printer, STR("#"), ++printer->label_count);
  buffer_append(out, member->label);
  if (is_first && inner_extent(printer, node, node_edge_count(node)))
    describe_inputs(printer, node);
  if (value.port >= PORT_SPELLED) {
    Buffer spelling = {.context = out->context};
    value_spell(&spelling, value);
    if (!failed(out->context))
      buffer_append_printable(out, str_drop(buffer_str(&spelling), node->name.size));
    buffer_free(&spelling);
  } else if (value.port > 0) {
    buffer_format(out, ":%d", (int)value.port);
  }
}

void census_print_shape(Buffer *out, Node *const *nodes, size_t count) {
  Printer printer;
  start(&printer, out, nodes, count, true);
  const char *separator = "";
  // The second round is for the cycles that no root leads to.
  for (int round = 0; round < 2; round++) {
    for (size_t i = 0; i < count; i++) {
      if (printer.members[i].is_printed || (round == 0 && printer.members[i].uses)) continue;
      buffer_append(out, str_from(separator));
      separator = ", ";
      describe(&printer, node_output(nodes[i], 0), true);
    }
  }
  finish(&printer);
}

static void print_lua_string(Buffer *out, Str text) {
  buffer_push(out, '"');
  for (size_t i = 0; i < text.size; i++) {
    uint8_t byte = (uint8_t)text.data[i];
    if (byte == '"' || byte == '\\') buffer_push(out, '\\');
    if (byte >= ' ' && byte <= '~')
      buffer_push(out, (char)byte);
    else
      buffer_format(out, "\\x%02x", byte);
  }
  buffer_push(out, '"');
}

// No keyword of Lua's starts with a capital or an underscore.
static bool is_lua_name(Str text) {
  for (size_t i = 0; i < text.size; i++) {
    char letter = text.data[i];
    bool may_follow = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (!(letter >= 'A' && letter <= 'Z') && letter != '_' && !(i && may_follow)) return false;
  }
  return text.size > 0;
}

// A name that the pattern does not have yet, since the same name twice means the same value.
static Str new_capture(Printer *printer, Str wanted) {
  Str name = wanted;
  for (size_t number = 2; name.data && map_find(&printer->captures, name); number++)
    name = numbered(printer, wanted, number);
  if (name.data) map_entry(printer->out->context, &printer->captures, name);
  return name;
}

static bool has_fixed_inputs(const Node *node) {
  const OpDef *def = node->op->def;
  return def && !op_def_takes_list(def) && def->input_count == node->input_count;
}

// A pattern may not look into a node that callers can feed, so a capture stands for it.
static void print_fed(Printer *printer, struct Member *member) {
  bool has_one_value = node_output_count(printer->nodes[member - printer->members]) == 1;
  if (!member->is_printed || !has_one_value) member->label = new_capture(printer, STR("fed"));
  member->is_printed = true;
  print_lua_string(printer->out, member->label);
}

static void print_part(Printer *printer, Value value);

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CENSUS_SIZE deep.
static void print_parts(Printer *printer, const Node *node) {
  Buffer *out = printer->out;
  bool is_fixed = has_fixed_inputs(node);
  uint32_t listed = is_fixed ? node->input_count : inner_extent(printer, node, node->input_count);
  for (uint32_t i = 0; i < listed && !printer->cannot_be_said; i++) {
    buffer_append(out, i ? STR(", ") : STR(" "));
    Value value = node_input(node, i);
    printer->cannot_be_said = ++printer->part_count >= MOST_PARTS - MAX_CENSUS_SIZE;
    struct Member *member = member_for(printer, value.node);
    if (member && value.node->flags & NODE_FED)
      print_fed(printer, member);
    else if (member)
      print_part(printer, value);
    else
      print_lua_string(out,
                       new_capture(printer, is_fixed ? node->op->def->inputs[i].name : STR("x")));
  }
  // How many more inputs there are from outside is no part of the shape.
  if (listed && !is_fixed &&
      (listed < node->input_count || !node->op->def || body_is_function(node->body))) {
    buffer_append(out, STR(", graft.rest "));
    print_lua_string(out, new_capture(printer, STR("others")));
  }
  if (listed) buffer_push(out, ' ');
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CENSUS_SIZE deep.
static void print_part(Printer *printer, Value value) {
  Buffer *out = printer->out;
  Str op = value.node->op->name;
  struct Member *member = member_for(printer, value.node);
  buffer_append(out, is_lua_name(op) ? STR("op.") : STR("op["));
  (is_lua_name(op) ? buffer_append : print_lua_string)(out, op);
  buffer_append(out, is_lua_name(op) ? STR(" {") : STR("] {"));
  if (!member->is_printed) {
    member->is_printed = true;
    if (member->uses > 1) member->label = new_capture(printer, STR("shared"));
    print_parts(printer, value.node);
  }
  buffer_push(out, '}');
  if (member->label.data) {
    buffer_append(out, STR(":as "));
    print_lua_string(out, member->label);
  }
  if (value.port > 0) buffer_format(out, ":output(%d)", (int)value.port);
  printer->cannot_be_said |= value.port >= PORT_SPELLED;
}

Node *census_print_pattern(Buffer *out, Node *const *nodes, size_t count) {
  Printer printer;
  start(&printer, out, nodes, count, false);
  size_t old_size = out->size, root = 0;
  while (root < count && printer.members[root].uses) root++;
  if (root < count) print_part(&printer, node_output(nodes[root], 0));
  for (size_t i = 0; i < count; i++) printer.cannot_be_said |= !printer.members[i].is_printed;
  finish(&printer);
  if (printer.cannot_be_said) out->size = old_size;
  return printer.cannot_be_said || root == count ? NULL : nodes[root];
}
