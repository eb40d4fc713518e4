#include "reports/draw/dot.h"

#include "graph/node.h"
#include "reports/support/page.h"
#include "shapes/shapes.h"

enum { LONGEST_TEXT = 56, LONGEST_TOOLTIP = 400, SHOWN_DIFFERENCES = 3, MANY_ARROWS = 400 };

typedef struct {
  const char *fill, *line;
} Colors;

static const Colors ROLE_COLORS[] = {
    [ROLE_WEIGHT] = {"#f6f8fa", "#c4cad1"}, [ROLE_PLUMBING] = {"#ffffff", "#c4cad1"},
    [ROLE_OTHER] = {"#ffffff", "#8c959f"},  [ROLE_CONTROL] = {"#f3e8ff", "#a475f9"},
    [ROLE_PORT] = {"#e7ecf0", "#57606a"},   [ROLE_STAGE] = {"#d7f5f0", "#2a9d8f"},
    [ROLE_HEAVY] = {"#dbeafe", "#4b8ddb"},
};

static const Colors MARK_COLORS[] = {
    [MARK_NONE] = {"#ffffff", "#8c959f"},    [MARK_FOCUS] = {"#ffe8cc", "#e16f24"},
    [MARK_ADDED] = {"#d1f7dc", "#1a7f37"},   [MARK_REMOVED] = {"#ffe0de", "#cf222e"},
    [MARK_CHANGED] = {"#fff3bf", "#bf8700"},
};

// Colour is not the only sign of a change.
static const char *const MARK_SIGNS[] = {[MARK_NONE] = "",
                                         [MARK_FOCUS] = "",
                                         [MARK_ADDED] = "+ ",
                                         [MARK_REMOVED] = "&#8722; ",
                                         [MARK_CHANGED] = "~ "};

#define FAINT "<font color=\"#57606a\" point-size=\"10\">"

typedef struct {
  Buffer *out;
  Buffer text, printable; // Text from the graph goes through both on its way out.
  const Panel *panel;
  size_t panel_index;
  bool runs_sideways;
  Str scope; // What most names in the panel start with.
} Writer;

static bool continues_character(char byte) {
  return (byte & 0xC0) == 0x80;
}

// For a quoted string or an HTML label alike.
static void escape(Buffer *out, Str text) {
  for (size_t i = 0; i < text.size; i++) {
    char byte = text.data[i];
    Str rest = str_drop(text, i);
    if (str_starts_with(rest, STR("\uFFFE")) || str_starts_with(rest, STR("\uFFFF"))) {
      buffer_append(out, STR("\uFFFD")); // XML forbids those two.
      i += 2;
    } else if (byte == '\\') {
      buffer_append(out, STR("\\\\"));
    } else if (byte == '&' || byte == '<' || byte == '>' || byte == '"') {
      buffer_format(out, "&#%d;", byte);
    } else {
      buffer_push(out, byte);
    }
  }
}

// Writes out and empties writer->text, without its middle if it is longer than `longest`.
static void flush_text(Writer *writer, size_t longest) {
  writer->printable.size = 0;
  buffer_append_printable(&writer->printable, buffer_str(&writer->text));
  writer->text.size = 0;
  Str text = buffer_str(&writer->printable);
  if (text.size > longest) {
    size_t head = longest / 3, tail = text.size - (longest - head);
    while (continues_character(text.data[head])) head--;
    while (continues_character(text.data[tail])) tail--;
    escape(writer->out, str_take(text, head));
    buffer_append(writer->out, STR("&#8230;"));
    text = str_drop(text, tail);
  }
  escape(writer->out, text.size ? text : STR(" ")); // Graphviz refuses an empty element.
}

static void put_text(Writer *writer, Str text, size_t longest) {
  buffer_append(&writer->text, text);
  flush_text(writer, longest);
}

static void put_line(Writer *writer) {
  if (writer->text.size == 0) return;
  buffer_append(writer->out, STR("<br/>" FAINT));
  flush_text(writer, LONGEST_TEXT);
  buffer_append(writer->out, STR("</font>"));
}

static Colors colors_of(const Writer *writer, const Box *box) {
  bool goes_by_role = box->mark == MARK_NONE && writer->panel->side == SIDE_ONLY;
  return goes_by_role ? ROLE_COLORS[box->role] : MARK_COLORS[box->mark];
}

static void put_op(Writer *writer, const Box *box) {
  const Node *node = box->principal;
  Str op = node->flags & NODE_ARGUMENT  ? STR("argument")
           : node->flags & NODE_RESULT  ? STR("result")
           : node->flags & NODE_MISSING ? STR("missing")
                                        : node->op->name;
  buffer_format(writer->out, "<b>%s", MARK_SIGNS[box->mark]);
  put_text(writer, op, LONGEST_TEXT);
  buffer_append(writer->out, STR("</b>"));
  if (box->node_count > 1) buffer_format(writer->out, FAINT "  +%zu</font>", box->node_count - 1);
}

static void describe_name(Writer *writer, const Box *box) {
  size_t known = str_starts_with(box->name, writer->scope) ? writer->scope.size : 0;
  buffer_append(&writer->text, str_drop(box->name, known));
  if (box->node_count > 1) buffer_push(&writer->text, '/');
}

static void put_tooltip(Writer *writer, const Box *box) {
  buffer_append(writer->out, STR(" tooltip=\""));
  put_text(writer, box->name, LONGEST_TOOLTIP);
  buffer_push(writer->out, '"');
}

static void describe_constant(Buffer *text, Node *node) {
  Arena arena = {.context = text->context};
  Tensor tensor;
  if (value_constant(&arena, &tensor, node_output(node, 0)) && tensor.count <= 4) {
    buffer_append(text, tensor.shape.rank ? STR("{") : STR(""));
    for (int64_t i = 0; i < tensor.count; i++) {
      if (i) buffer_append(text, STR(", "));
      tensor_print_element(text, &tensor, i);
    }
    buffer_append(text, tensor.shape.rank ? STR("}") : STR(""));
  }
  arena_free(&arena);
}

// This side's value of an attribute or a device that differs. Boxes and arrows show the rest.
static void describe_setting(Buffer *text, const Difference *difference, Side side) {
  Str value = side == SIDE_BEFORE ? difference->before : difference->after;
  if (!value.data || (difference->aspect != ASPECT_ATTR && difference->aspect != ASPECT_DEVICE))
    return;
  buffer_append(text, difference->aspect == ASPECT_ATTR ? difference->name : STR("device"));
  buffer_append(text, STR(" = "));
  buffer_append(text, value);
}

static void put_details(Writer *writer, const Box *box) {
  describe_constant(&writer->text, box->principal);
  put_line(writer);
  BodyList callees = {0};
  node_callees(box->principal, &callees);
  for (size_t i = 0; i < callees.count && i < SHOWN_DIFFERENCES; i++) {
    buffer_push(&writer->text, '@');
    buffer_append(&writer->text, callees.items[i]->name);
    put_line(writer);
  }
  vec_free(writer->out->context, &callees);

  const NodeDiff *change = writer->panel->side == SIDE_ONLY ? NULL : box->change;
  for (size_t i = 0, shown = 0; change && i < change->count && shown < SHOWN_DIFFERENCES; i++) {
    describe_setting(&writer->text, &change->differences[i], writer->panel->side);
    shown += writer->text.size > 0;
    put_line(writer);
  }
}

static void describe_hidden_arrows(Buffer *text, const Box *box) {
  if (box->hidden_arrows == 0) return;
  buffer_append(text, text->size ? STR(", +") : STR("+"));
  print_count(text, box->hidden_arrows, "edge");
}

static void print_box(Writer *writer, const Box *box) {
  Colors colors = colors_of(writer, box);
  buffer_append(writer->out, STR("label=<"));
  put_op(writer, box);
  describe_name(writer, box);
  put_line(writer);
  put_details(writer, box);
  describe_hidden_arrows(&writer->text, box);
  put_line(writer);
  buffer_format(writer->out, "> fillcolor=\"%s\" color=\"%s\"", colors.fill, colors.line);
  put_tooltip(writer, box);
}

static void put_cell(Writer *writer, const char *fill, const char *alignment) {
  buffer_format(writer->out, "<td align=\"%s\" bgcolor=\"%s\">" FAINT, alignment, fill);
  flush_text(writer, LONGEST_TEXT);
  buffer_append(writer->out, STR("</font></td>"));
}

// A table with a row for each box.
static void print_stack(Writer *writer, const Box *top) {
  Buffer *out = writer->out;
  buffer_append(out, STR("shape=plain style=\"\" label=<<table border=\"1\" color=\"#8c959f\" "
                         "cellborder=\"0\" cellspacing=\"0\" cellpadding=\"3\">"));
  for (const Box *box = top;; box = &writer->panel->boxes.items[box->below]) {
    const char *fill = colors_of(writer, box).fill;
    buffer_format(out, "\n      <tr><td align=\"left\" bgcolor=\"%s\">", fill);
    put_op(writer, box);
    buffer_append(out, STR("</td>"));
    describe_name(writer, box);
    put_cell(writer, fill, "left");
    if (node_output_count(box->last.node) != 0)
      print_type(&writer->text, value_dtype(box->last), value_shape(box->last));
    describe_hidden_arrows(&writer->text, box);
    put_cell(writer, fill, "right");
    buffer_append(out, STR("</tr>"));
    if (box->below == NO_BOX) break;
  }
  buffer_append(out, STR("</table>>"));
  put_tooltip(writer, top);
}

static void print_arrow(Writer *writer, const Arrow *arrow) {
  const Box *boxes = writer->panel->boxes.items;
  if (boxes[arrow->from].below == arrow->to) return;
  Buffer *out = writer->out;
  Value value = arrow->value;
  buffer_format(out, "    n%zu_%u -> n%zu_%u [color=\"%s\"", writer->panel_index,
                (unsigned)boxes[arrow->from].top, writer->panel_index,
                (unsigned)boxes[arrow->to].top, MARK_COLORS[arrow->mark].line);
  if (value.port == PORT_CONTROL) {
    buffer_append(out, STR(" style=dashed"));
  } else if (!writer->panel->is_simplified) {
    if (value.port > 0 && value.port < PORT_SPELLED)
      buffer_format(&writer->text, ":%d ", (int)value.port);
    print_type(&writer->text, value_dtype(value), value_shape(value));
    buffer_append(out, STR(" label=\" "));
    flush_text(writer, LONGEST_TEXT);
    buffer_push(out, '"');
  }
  buffer_append(out, STR("]\n"));
}

// The longest scope that all the names with a scope share, if it is worth saying only once.
static Str common_scope(const Panel *panel) {
  enum { SHORTEST_SCOPE = 12 };
  Str scope = {0};
  size_t count = 0;
  for (size_t i = 0; i < panel->boxes.count; i++) {
    Str name = panel->boxes.items[i].name;
    size_t slash = str_find_last(name, '/'), shared = 0;
    if (slash == name.size) continue;
    if (count++ == 0) scope = str_take(name, slash + 1);
    for (size_t j = 0; j < scope.size && j <= slash && name.data[j] == scope.data[j]; j++)
      if (name.data[j] == '/') shared = j + 1;
    scope.size = shared;
  }
  return count > 2 && scope.size >= SHORTEST_SCOPE ? scope : STR("");
}

static void describe_omissions(Buffer *text, const Panel *panel) {
  if (panel->depth) buffer_format(text, "scopes collapsed at depth %zu", panel->depth);
  if (panel->hidden_weights) {
    buffer_append(text, text->size ? STR(", ") : STR(""));
    print_count(text, panel->hidden_weights, "weight node");
    buffer_append(text, STR(" hidden"));
  }
}

static void print_title(Writer *writer) {
  const Panel *panel = writer->panel;
  Buffer *text = &writer->text;
  if (panel->side != SIDE_ONLY)
    buffer_append(text, panel->side == SIDE_BEFORE ? STR("before") : STR("after"));
  if (body_is_function(panel->body)) {
    buffer_append(text, text->size ? STR(": ") : STR(""));
    buffer_append(text, panel->body->name);
  }
  if (text->size == 0 && !panel->is_simplified && !writer->scope.size && !panel->left_out) return;
  if (text->size == 0) buffer_append(text, STR("main graph"));
  buffer_append(writer->out, STR("    label=<<b>"));
  flush_text(writer, LONGEST_TOOLTIP);
  buffer_append(writer->out, STR("</b>"));
  if (writer->scope.size) buffer_append(text, STR("in "));
  buffer_append(text, writer->scope);
  put_line(writer);
  describe_omissions(text, panel);
  put_line(writer);
  if (panel->left_out) {
    print_count(text, panel->left_out, "later node");
    buffer_append(text, STR(" left out"));
    put_line(writer);
  }
  buffer_append(writer->out, STR(">\n"));
}

// Graphviz would put all the stacks without arrows in one row.
static void wrap_isolated_stacks(const Writer *writer) {
  enum { COLUMNS = 4 };
  size_t above[COLUMNS], count = 0;
  for (size_t i = 0; i < writer->panel->boxes.count; i++) {
    if (!writer->panel->boxes.items[i].is_isolated) continue;
    if (count >= COLUMNS)
      buffer_format(writer->out, "    n%zu_%zu -> n%zu_%zu [style=invis]\n", writer->panel_index,
                    above[count % COLUMNS], writer->panel_index, i);
    above[count++ % COLUMNS] = i;
  }
}

static void print_panel(Writer *writer) {
  const Panel *panel = writer->panel;
  Buffer *out = writer->out;
  writer->scope = common_scope(panel);
  buffer_format(out, "  subgraph cluster_%zu {\n    style=rounded color=\"%s\" margin=12\n",
                writer->panel_index, panel->side == SIDE_ONLY ? "transparent" : "#d0d7de");
  print_title(writer);
  if (panel->boxes.count == 0)
    buffer_format(out, "    n%zu_0 [shape=plain style=\"\" label=\"no nodes\"]\n",
                  writer->panel_index);
  for (size_t i = 0; i < panel->boxes.count && keep_going(out->context); i++) {
    const Box *box = &panel->boxes.items[i];
    if (box->top != i) continue;
    buffer_format(out, "    n%zu_%zu [", writer->panel_index, i);
    (panel->is_simplified ? print_stack : print_box)(writer, box);
    buffer_append(out, STR("]\n"));
  }
  for (size_t i = 0; i < panel->arrows.count && keep_going(out->context); i++)
    print_arrow(writer, &panel->arrows.items[i]);
  if (!writer->runs_sideways) wrap_isolated_stacks(writer);
  buffer_append(out, STR("  }\n"));
}

void picture_print_dot(Buffer *out, const Picture *picture) {
  Writer writer = {out, .text.context = out->context, .printable.context = out->context};
  size_t arrows = 0;
  for (size_t i = 0; i < picture->panels.count; i++) {
    arrows += picture->panels.items[i].arrows.count;
    writer.runs_sideways |= picture->panels.items[i].is_broad;
  }
  buffer_append(out, STR("digraph graft {\n"
                         "  graph [fontname=\"Helvetica\" fontsize=12 labelloc=t bgcolor=white "
                         "ranksep=0.25 nodesep=0.25]\n"
                         "  node [fontname=\"Helvetica\" fontsize=10 shape=box "
                         "style=\"rounded,filled\" margin=\"0.12,0.06\" height=0.3]\n"
                         "  edge [fontname=\"Helvetica\" fontsize=8 fontcolor=\"#57606a\" "
                         "arrowsize=0.6]\n"));
  if (writer.runs_sideways) buffer_append(out, STR("  graph [rankdir=LR nodesep=0.1]\n"));
  // A tidy layout of many arrows takes Graphviz minutes.
  if (arrows > MANY_ARROWS) buffer_append(out, STR("  graph [nslimit=2 mclimit=0.3]\n"));
  for (; writer.panel_index < picture->panels.count; writer.panel_index++) {
    writer.panel = &picture->panels.items[writer.panel_index];
    print_panel(&writer);
  }
  buffer_append(out, STR("}\n"));
  buffer_free(&writer.text);
  buffer_free(&writer.printable);
}
