// Reads terms as nodes to build. They may nest to any depth, so Lua's stack holds those that wait
// for their inputs. A term that is used twice is built once.
#include "graph/device_name.h"
#include "script/rules/term.h"

typedef struct {
  const Term *term;
  TemplateNode *node; // NULL while it waits for its inputs.
  size_t index;
} Slot;

typedef struct {
  lua_State *L;
  Arena *arena;
  Graph *graph;
  const Query *query;
  Template *template;
  TemplateNode **end;
  Slot *slots; // A term's `slot` counts only if that slot names the term too.
  size_t slot_count, slot_room;
} Reader;

typedef struct {
  Operand *items;
  size_t count, room;
} Operands;

// Returns room for `count` more items, after a copy of the `kept` old ones.
static void *enlarge(const Reader *reader, const void *old, size_t kept, size_t count,
                     size_t item_size) {
  void *items = check_allocated(reader->L, arena_zeroed(reader->arena, kept + count, item_size));
  return kept ? memcpy(items, old, kept * item_size) : items;
}

static Slot *find_slot(const Reader *reader, const Term *term) {
  bool is_found = term->slot < reader->slot_count && reader->slots[term->slot].term == term;
  return is_found ? &reader->slots[term->slot] : NULL;
}

static void add_slot(Reader *reader, Term *term) {
  if (reader->slot_count == reader->slot_room) {
    size_t more = reader->slot_room + 4;
    reader->slots = enlarge(reader, reader->slots, reader->slot_count, more, sizeof(Slot));
    reader->slot_room += more;
  }
  term->slot = reader->slot_count++;
  reader->slots[term->slot].term = term;
}

// ---- Operands

static int find_capture(const Reader *reader, int index) {
  const Query *query = reader->query;
  Suggestion suggestion = {.wanted = check_str(reader->L, index)};
  if (!query)
    raise_error(reader->L,
                "the string %s would be a capture, but there is no match here; graph:node finds a "
                "node, and graft.scalar makes a constant",
                QUOTED(suggestion.wanted));
  int capture = query_find_capture(query, suggestion.wanted);
  if (capture != NO_CAPTURE) return capture;
  for (size_t i = 0; i < query->capture_count; i++)
    suggestion_offer(&suggestion, query->captures[i].name);
  raise_error(reader->L, "the pattern has no capture %s%s", QUOTED(suggestion.wanted),
              HINT(&suggestion));
}

// For a node, a value or a capture's name.
static Operand read_reference(const Reader *reader, int index) {
  lua_State *L = reader->L;
  if (lua_type(L, index) != LUA_TSTRING) {
    Value value = test_value(L, index);
    if (!value.node)
      raise_error(L, "expected a value, a capture's name, a constant or a node to build, got %s",
                  type_name_at(L, index));
    check_belongs(L, value.node, reader->graph, NULL);
    return (Operand){OPERAND_VALUE, PORT_UNSPECIFIED, .value = value};
  }
  Str name = check_str(L, index);
  if (reader->query && str_is(name, "root") &&
      query_find_capture(reader->query, name) == NO_CAPTURE)
    return (Operand){.kind = OPERAND_ROOT, .port = PORT_UNSPECIFIED};
  int capture = find_capture(reader, index);
  if (reader->query->captures[capture].kind == CAPTURE_ATTR)
    raise_error(L, "%s stands for an attribute, not for a value", QUOTED(name));
  return (Operand){OPERAND_CAPTURE, PORT_UNSPECIFIED, .index = (size_t)capture};
}

// What the methods on a term say. The last call of each wins.
typedef struct {
  int32_t port;
  Str name, device;
} NameAndDevice;

// Leaves the term beneath the methods on top of the stack, in place of the one that was there.
static Term *take_methods(const Reader *reader, NameAndDevice *placement) {
  lua_State *L = reader->L;
  Term *term;
  while ((term = test_term(L, -1)) && term_is_method(term)) {
    if (term->kind != TERM_OUTPUT && term->kind != TERM_NAMED && term->kind != TERM_ON)
      raise_error(L, "%s is for patterns, and not for a node to build", term_name(term));
    if (placement) {
      lua_getiuservalue(L, -1, TERM_DETAIL);
      Str *text = term->kind == TERM_NAMED ? &placement->name : &placement->device;
      if (term->kind != TERM_OUTPUT && !text->data) *text = read_str(L, -1, reader->arena);
      if (term->kind == TERM_OUTPUT && placement->port == PORT_UNSPECIFIED)
        placement->port = (int32_t)lua_tointeger(L, -1);
      if (!check_device_name(context_of(L), placement->device)) raise_pending(L);
      lua_pop(L, 1);
    }
    lua_getiuservalue(L, -1, TERM_SUBJECT);
    lua_replace(L, -2);
  }
  return term;
}

static bool builds_node(const Term *term) {
  return term && (term->kind == TERM_OP || term->kind == TERM_LIKE);
}

static Operand read_built(const Reader *reader, const Term *term, NameAndDevice placement) {
  const Slot *slot = find_slot(reader, term);
  if (!slot || !slot->node) raise_error(reader->L, "a node to build cannot be its own input");
  if (slot->node->op && placement.port > 0 && !op_may_have_output(slot->node->op, placement.port))
    raise_error(reader->L, "%s has no output %d; outputs count from 0", slot->node->op->name.data,
                placement.port);
  if (placement.name.data) slot->node->name = placement.name;
  if (placement.device.data) slot->node->device = placement.device;
  return (Operand){OPERAND_BUILT, placement.port, .index = slot->index};
}

static Operand read_constant(const Reader *reader, NameAndDevice placement) {
  Literal *literal = read_literal(reader->L, -1, reader->arena, reader->graph);
  if (!literal) raise_error(reader->L, "a constant to build needs a value");
  if (placement.port > 0) raise_error(reader->L, "a constant has no output %d", placement.port);
  literal->name = placement.name;
  literal->device = placement.device;
  return (Operand){OPERAND_LITERAL, PORT_UNSPECIFIED, .literal = literal};
}

static Operand read_captured(const Reader *reader, const Term *term, NameAndDevice placement) {
  lua_State *L = reader->L;
  if (placement.name.data || placement.device.data)
    raise_error(L, "only a new node can take :named or :on");
  if (!lua_getiuservalue(L, -1, TERM_SUBJECT)) raise_error(L, "graft.rest needs a name here");
  Operand operand = read_reference(reader, -1);
  if (operand_is_rest(operand, reader->query) != (term->kind == TERM_REST))
    raise_error(L, "the pattern does not capture %s with %s", QUOTED(check_str(L, -1)),
                term_name(term));
  lua_pop(L, 1);
  operand.port = placement.port;
  return operand;
}

// For the value on top of the stack, which it may change.
static Operand read_operand(const Reader *reader) {
  NameAndDevice placement = {.port = PORT_UNSPECIFIED};
  const Term *term = take_methods(reader, &placement);
  if (builds_node(term)) return read_built(reader, term, placement);
  if (term ? term->kind == TERM_CONSTANT && !term->is_filled : is_bare_constant(reader->L, -1))
    return read_constant(reader, placement);
  if (!term) return read_reference(reader, -1);
  if (term->kind == TERM_CAPTURE || term->kind == TERM_REST)
    return read_captured(reader, term, placement);
  raise_error(reader->L, "%s is for patterns, and cannot be built", term_name(term));
}

// Pops the operand.
static void append_operand(const Reader *reader, Operands *operands) {
  if (operands->count == operands->room) {
    size_t more = operands->room + 1;
    operands->items = enlarge(reader, operands->items, operands->count, more, sizeof(Operand));
    operands->room += more;
  }
  operands->items[operands->count++] = read_operand(reader);
  lua_pop(reader->L, 1);
}

// A list of values among an op's inputs stands for its items.
static bool is_spliced(lua_State *L) {
  return is_table(L, -1) && !is_bare_constant(L, -1);
}

static Operands read_operands(const Reader *reader, int list, size_t count) {
  lua_State *L = reader->L;
  Operands operands = {READ_NEW(reader, Operand, count), 0, count};
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, list, (lua_Integer)i);
    if (!is_spliced(L)) {
      append_operand(reader, &operands);
      continue;
    }
    for (size_t j = 1, length = check_list(L, -1, "a list of inputs", NULL); j <= length; j++) {
      lua_rawgeti(L, -1, (lua_Integer)j);
      append_operand(reader, &operands);
    }
    lua_pop(L, 1);
  }
  return operands;
}

// ---- Nodes

// The op that the node will have, or may have; NULL when nothing tells.
static const Op *likely_op(const Reader *reader, const TemplateNode *node) {
  if (node->op) return node->op;
  if (node->like.kind == OPERAND_VALUE) return node->like.value.node->op;
  if (node->like.kind == OPERAND_CAPTURE)
    return query_captured_op(reader->query, (int)node->like.index);
  return pattern_first_op(reader->query->roots);
}

// For the value on top of the stack, which it pops.
static TemplateAttr read_template_attr(const Reader *reader, const TemplateNode *node, Str name) {
  lua_State *L = reader->L;
  TemplateAttr result = {.attr.name = name, .capture = NO_CAPTURE};
  const Op *op = likely_op(reader, node);
  const OpAttr *def = check_attr_name(L, op ? op->def : NULL, name);
  const Term *term = test_term(L, -1);
  if (term && term->kind == TERM_CAPTURE) {
    lua_getiuservalue(L, -1, TERM_SUBJECT);
    result.capture = find_capture(reader, -1);
    if (reader->query->captures[result.capture].kind != CAPTURE_ATTR)
      raise_error(L, "%s does not stand for an attribute", QUOTED(check_str(L, -1)));
    lua_pop(L, 1);
  } else {
    bool has_model = !def && node->like.kind == OPERAND_VALUE;
    Attr like = has_model ? node_attr(node->like.value.node, name) : (Attr){0};
    result.attr.value = read_attr(L, -1, reader->arena, reader->graph, name, def, like);
  }
  lua_pop(L, 1);
  return result;
}

static void read_fields(const Reader *reader, TemplateNode *node, const Term *term, int fields) {
  Operands inputs = read_operands(reader, fields, term->input_count);
  node->inputs = inputs.items;
  node->input_count = inputs.count;
  if (!term->has_attrs) return;
  const Str *names = read_attr_names(reader->L, fields, reader->arena, &node->attr_count);
  node->attrs = READ_NEW(reader, TemplateAttr, node->attr_count);
  for (size_t i = 0; i < node->attr_count; i++) {
    raw_field(reader->L, fields, names[i].data);
    node->attrs[i] = read_template_attr(reader, node, names[i]);
  }
}

static void check_input_count(const Reader *reader, const TemplateNode *node) {
  size_t count = 0;
  for (size_t i = 0; i < node->input_count; i++)
    count += !operand_is_rest(node->inputs[i], reader->query);
  if (!node->op || op_may_take_inputs(node->op, count, count < node->input_count)) return;
  uint32_t wanted = node->op->def->input_count;
  raise_error(reader->L, "%s takes %u input%s, but is given %zu%s", node->op->name.data, wanted,
              plural(wanted), count, count < wanted ? "; is one nil?" : "");
}

// For the term on top of the stack, whose inputs have been read.
static void add_node(Reader *reader, const Term *term, Slot *slot) {
  lua_State *L = reader->L;
  TemplateNode *node = READ_NEW(reader, TemplateNode, 1);
  node->like.port = PORT_UNSPECIFIED;
  lua_getiuservalue(L, -1, TERM_SUBJECT);
  if (term->kind == TERM_OP)
    node->op = read_op(L, -1, reader->graph);
  else
    node->like = read_reference(reader, -1);
  if (operand_is_rest(node->like, reader->query))
    raise_error(L, "graft.like needs a node, not a list of inputs");
  node->has_inputs_of_like = !node->op && term->input_count == 0;
  lua_getiuservalue(L, -2, TERM_DETAIL);
  if (term->is_called) read_fields(reader, node, term, lua_gettop(L));
  lua_pop(L, 2);
  check_input_count(reader, node);

  *slot = (Slot){term, node, reader->template->node_count++};
  *reader->end = node;
  reader->end = &node->next;
}

// Pops the value on top of the stack, unless it is a node to build that has not been met.
static bool keep_if_new(const Reader *reader) {
  const Term *term = take_methods(reader, NULL);
  if (builds_node(term) && !find_slot(reader, term)) {
    luaL_checkstack(reader->L, LUA_MINSTACK, "too many nodes to build at once");
    return true;
  }
  lua_pop(reader->L, 1);
  return false;
}

// Pushes the new nodes among a list's items, the first on top.
static void push_new_items(const Reader *reader, int list, size_t count) {
  lua_State *L = reader->L;
  for (size_t i = count; i > 0; i--) {
    lua_rawgeti(L, list, (lua_Integer)i);
    if (!is_spliced(L)) {
      keep_if_new(reader);
      continue;
    }
    int inner = lua_gettop(L);
    for (size_t j = lua_rawlen(L, inner); j > 0; j--) {
      lua_rawgeti(L, inner, (lua_Integer)j);
      keep_if_new(reader);
    }
    lua_remove(L, inner);
  }
}

// Reads and pops the terms above `base`, each after its inputs.
static void read_nodes(Reader *reader, int base) {
  lua_State *L = reader->L;
  while (lua_gettop(L) > base) {
    Term *term = lua_touserdata(L, -1);
    Slot *slot = find_slot(reader, term);
    if (slot) {
      if (!slot->node) add_node(reader, term, slot);
      lua_pop(L, 1);
      continue;
    }
    if (!keep_going(reader->graph->context)) raise_pending(L);
    add_slot(reader, term);
    lua_getiuservalue(L, -1, TERM_DETAIL);
    int fields = lua_gettop(L);
    push_new_items(reader, fields, term->input_count);
    lua_remove(L, fields);
  }
}

void read_template(lua_State *L, int index, Arena *arena, Graph *graph, const Query *query,
                   Template *template) {
  *template = (Template){0};
  Reader reader = {L, arena, graph, query, template, .end = &template->nodes};
  index = lua_absindex(L, index);
  int base = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  Operands results = {0};
  if (is_table(L, index)) {
    size_t count = check_list(L, index, "a list of outputs", NULL);
    push_new_items(&reader, index, count);
    read_nodes(&reader, base);
    results = read_operands(&reader, index, count);
  } else {
    lua_pushvalue(L, index);
    if (keep_if_new(&reader)) read_nodes(&reader, base);
    lua_pushvalue(L, index);
    append_operand(&reader, &results);
  }
  template->results = results.items;
  template->result_count = results.count;
}
