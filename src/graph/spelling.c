// How files name values: "node", "node:1" and "^node", and in functions "node:argument:index".
#include "graph/internal.h"

static bool parse_index(Str digits, int32_t *index) {
  int64_t number;
  if (!str_to_int(digits, &number) || digits.data[0] == '-' || number >= PORT_SPELLED) return false;
  *index = (int32_t)number;
  return true;
}

Spelling spelling_parse(Str text, bool in_function) {
  if (text.size && text.data[0] == '^') return (Spelling){str_drop(text, 1), .port = PORT_CONTROL};
  Spelling spelling = {.node = text};
  if (in_function) {
    spelling.output = text;
    spelling.node = str_split(&spelling.output, ':');
    return spelling;
  }
  size_t digits = text.size;
  while (digits > 0 && text.data[digits - 1] >= '0' && text.data[digits - 1] <= '9') digits--;
  if (digits > 1 && text.data[digits - 1] == ':' &&
      parse_index(str_drop(text, digits), &spelling.port))
    spelling.node = str_take(text, digits - 1);
  return spelling;
}

int32_t spelled_port(Graph *graph, Str output) {
  const MapEntry *entry = map_find(&graph->spellings, output);
  if (!entry) {
    Str key = arena_copy(&graph->arena, output);
    entry = key.data ? map_entry(graph->context, &graph->spellings, key) : NULL;
  }
  return entry ? PORT_SPELLED + (int32_t)(entry - graph->spellings.entries.items) : 0;
}

Str spelled_port_text(const Graph *graph, int32_t port) {
  return graph->spellings.entries.items[port - PORT_SPELLED].key;
}

// The last list is not measured, so that a call with many results stays cheap to read and write.
static int64_t output_size(const Node *node, uint32_t position) {
  const OpDef *def = node->op->def;
  const OpArg *arg = &def->outputs[position];
  bool is_open_ended = position + 1 == def->output_count && op_arg_is_list(arg);
  return is_open_ended ? PORT_SPELLED : node_arg_size(node, arg);
}

// -1 when the definition does not settle it.
static int64_t numbered_port(const Node *producer, Str output) {
  if (producer->flags & NODE_ARGUMENT) return output.size == 0 ? 0 : -1;
  Str arg_name = str_split(&output, ':');
  int32_t index;
  if (!parse_index(output, &index)) return -1;

  const Body *callee = node_called_by_name(producer);
  for (size_t i = 0; callee && index == 0 && i < callee->results.count; i++)
    if (str_equal(callee->results.items[i]->name, arg_name)) return (int64_t)i;

  const OpDef *def = producer->op->def;
  int64_t first = 0;
  for (uint32_t i = 0; def && i < def->output_count; i++) {
    int64_t size = output_size(producer, i);
    if (size < 0) break;
    if (str_equal(def->outputs[i].name, arg_name)) return index < size ? first + index : -1;
    first += size;
  }
  return -1;
}

int32_t spelling_port(const Node *producer, Str output) {
  int64_t port = numbered_port(producer, output);
  if (port >= 0 && port < PORT_SPELLED) return (int32_t)port;
  return spelled_port(producer->body->graph, output);
}

// Finds the output argument that holds a numbered value, and its index there.
static bool locate_output(Value value, Str *arg_name, int64_t *index) {
  const Body *callee = node_called_by_name(value.node);
  if (callee && (size_t)value.port < callee->results.count) {
    *arg_name = callee->results.items[value.port]->name;
    *index = 0;
    return true;
  }
  const OpDef *def = value.node->op->def;
  *index = value.port;
  for (uint32_t i = 0; def && i < def->output_count; i++) {
    int64_t size = output_size(value.node, i);
    if (size < 0) break;
    *arg_name = def->outputs[i].name;
    if (*index < size) return true;
    *index -= size;
  }
  return false;
}

static bool needs_output_name(Value value) {
  return value.port >= 0 && value.port < PORT_SPELLED && body_is_function(value.node->body) &&
         !(value.node->flags & (NODE_ARGUMENT | NODE_MISSING));
}

bool value_can_be_spelled(Value value) {
  Str arg_name;
  int64_t index;
  return !needs_output_name(value) || locate_output(value, &arg_name, &index);
}

static void append_index(Buffer *out, int64_t index) {
  buffer_push(out, ':');
  buffer_append_int(out, index);
}

void value_spell(Buffer *out, Value value) {
  if (value.port == PORT_CONTROL) buffer_push(out, '^');
  buffer_append(out, value.node->name);
  Str output;
  int64_t index;
  if (value.port >= PORT_SPELLED) {
    output = spelled_port_text(value.node->body->graph, value.port);
    if (output.size) buffer_push(out, ':');
    buffer_append(out, output);
  } else if (needs_output_name(value) && locate_output(value, &output, &index)) {
    buffer_push(out, ':');
    buffer_append(out, output);
    append_index(out, index);
  } else if (value.port > 0) {
    append_index(out, value.port);
  }
}

Value body_value(const Body *body, Str spelling) {
  Spelling parsed = spelling_parse(spelling, false);
  Node *node = parsed.port == PORT_CONTROL ? NULL : body_node(body, parsed.node);
  if (!node && body_is_function(body) && parsed.port != PORT_CONTROL) {
    parsed = spelling_parse(spelling, true);
    node = body_node(body, parsed.node);
    if (node) parsed.port = spelling_port(node, parsed.output);
  }
  if (!node || failed(body->graph->context)) return (Value){0};
  int64_t count = node_output_count(node);
  return count < 0 || parsed.port < count ? node_output(node, parsed.port) : (Value){0};
}
