// The info report for people.
#include "format/fields.h"
#include "graph/node.h"
#include "graph/version.h"
#include "reports/info/info.h"
#include "reports/support/page.h"
#include "shapes/shapes.h"

enum { LARGEST_WEIGHTS = 3, NOTABLE_BYTES = 1024, SHOWN_CALLERS = 3, LINE_WIDTH = 100 };

typedef struct {
  const ReportCall *call;
  const Inventory *inventory;
  size_t top;
} Page;

static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

static void print_heading(const Page *page, const char *title, Str detail) {
  buffer_push(page->call->out, '\n');
  page_style(page->call, STYLE_HEADING);
  buffer_append(page->call->out, str_from(title));
  buffer_append_printable(page->call->out, detail);
  page_end_line(page->call);
}

static void print_omission(const Page *page, size_t count) {
  if (count <= page->top) return;
  page_style(page->call, STYLE_FAINT);
  buffer_append(page->call->out, STR("  and "));
  print_number(page->call->out, count - page->top);
  buffer_append(page->call->out, STR(" more; --top 0 prints all"));
  page_end_line(page->call);
}

static void print_overview(const Page *page) {
  const Inventory *inventory = page->inventory;
  const Graph *graph = inventory->graph;
  Buffer *out = page->call->out;
  print_count(out, inventory->bodies.items[0].node_count, "node");
  if (inventory->functions.count) {
    buffer_append(out, STR(", and "));
    print_number(out, inventory->nodes_in_functions);
    buffer_append(out, STR(" more in "));
    print_count(out, inventory->functions.count, "function");
  }
  const char *separator = "; tagged ";
  for (Str rest = meta_info(graph), tag; wire_next_bytes(&rest, META_INFO_TAG, &tag);) {
    buffer_append(out, str_from(separator));
    buffer_append_printable(out, tag);
    separator = ", ";
  }
  if (tensorflow_version(graph).size) buffer_append(out, STR("; from TensorFlow "));
  buffer_append_printable(out, tensorflow_version(graph));
  if (graph_def_version(graph))
    buffer_format(out, "; GraphDef version %d", (int)graph_def_version(graph));
  buffer_push(out, '\n');
}

static void add_value_row(Table *table, Value value) {
  Buffer spelling = {.context = table->call->context};
  value_spell(&spelling, value);
  table_text(table, buffer_str(&spelling));
  buffer_free(&spelling);
  table_text(table, value.node->op->name);
  print_type(table_cell(table), value_dtype(value), value_shape(value));
}

static void print_inputs(const Page *page) {
  const NodeList *inputs = &page->inventory->inputs;
  if (inputs->count == 0) return;
  print_heading(page, "Inputs", STR(""));
  Table table = table_start(page->call, "lll");
  for (size_t i = 0; i < smaller(inputs->count, page->top); i++)
    add_value_row(&table, node_output(inputs->items[i], 0));
  table_finish(&table);
  print_omission(page, inputs->count);
}

static void print_outputs(const Page *page) {
  const Inventory *inventory = page->inventory;
  if (inventory->outputs.count == 0) return;
  print_heading(page, "Outputs",
                inventory->outputs_are_guessed ? STR(" (the values that nothing uses)") : STR(""));
  Table table = table_start(page->call, "lll");
  for (size_t i = 0; i < smaller(inventory->outputs.count, page->top); i++)
    add_value_row(&table, inventory->outputs.items[i]);
  table_finish(&table);
  print_omission(page, inventory->outputs.count);
}

static void add_tensor_rows(const Page *page, Table *table, const char *role,
                            const SignatureTensor *tensors, size_t count) {
  for (size_t i = 0; i < smaller(count, page->top); i++) {
    table_text(table, str_from(role));
    table_text(table, tensors[i].key);
    print_type(table_cell(table), tensors[i].dtype, tensors[i].shape);
    table_text(table, tensors[i].tensor.size ? tensors[i].tensor : STR("(sparse or composite)"));
  }
}

static void print_signature(const Page *page, const Signature *signature) {
  print_heading(page, "Signature ", signature->name);
  Table table = table_start(page->call, "llll");
  add_tensor_rows(page, &table, "input", signature->inputs, signature->input_count);
  add_tensor_rows(page, &table, "output", signature->outputs, signature->output_count);
  table_finish(&table);
  size_t shown =
      smaller(signature->input_count, page->top) + smaller(signature->output_count, page->top);
  size_t left = signature->input_count + signature->output_count - shown;
  if (left) print_omission(page, page->top + left);
}

static void print_signatures(const Page *page) {
  const Inventory *inventory = page->inventory;
  for (size_t i = 0; i < smaller(inventory->signature_count, page->top); i++)
    // This one only tells the loader what to run first.
    if (!str_is(inventory->signatures[i].name, "__saved_model_init_op"))
      print_signature(page, &inventory->signatures[i]);
  print_omission(page, inventory->signature_count);
}

static void add_total_row(Table *table, const char *label, WeightTotal total) {
  if (total.count == 0) return;
  table_text(table, str_from(label));
  print_bytes(table_cell(table), total.bytes);
  print_count(table_cell(table), total.elements, "element");
  buffer_append(&table->cells, STR(" in "));
  print_count(&table->cells, total.count, "tensor");
}

static void print_weights(const Page *page) {
  const Inventory *inventory = page->inventory;
  if (inventory->weights.count == 0) return;
  print_heading(page, "Weights", STR(""));
  Table table = table_start(page->call, "lrl");
  add_total_row(&table, "constants", inventory->constants);
  add_total_row(&table, "variables", inventory->variables);
  add_total_row(&table, "checkpoint", inventory->checkpoint);
  for (size_t i = 0; i < smaller(inventory->weights.count, LARGEST_WEIGHTS); i++) {
    const Weight *weight = &inventory->weights.items[i];
    if (weight->bytes < NOTABLE_BYTES) break;
    table_text(&table, i ? STR("") : STR("largest"));
    print_bytes(table_cell(&table), weight->bytes);
    print_type(table_cell(&table), weight->dtype, weight->shape);
    buffer_push(&table.cells, ' ');
    buffer_append_printable(&table.cells, weight->node->name);
  }
  table_finish(&table);
}

static void print_ops(const Page *page) {
  const Inventory *inventory = page->inventory;
  if (inventory->ops.count == 0) return;
  print_heading(page, "Ops", STR(""));
  Buffer *out = page->call->out, item = {.context = out->context};
  size_t line_start = out->size;
  for (size_t i = 0; i < inventory->ops.count; i++) {
    const Op *op = inventory->ops.items[i];
    item.size = 0;
    print_number(&item, op->node_count);
    buffer_push(&item, ' ');
    buffer_append_printable(&item, op->name);
    if (op_is_unknown(inventory->graph, op)) buffer_append(&item, STR(" (unknown)"));
    if (i + 1 < inventory->ops.count) buffer_push(&item, ',');
    if (i && out->size - line_start + 1 + item.size > LINE_WIDTH) {
      buffer_push(out, '\n');
      line_start = out->size;
    }
    buffer_append(out, out->size == line_start ? STR("  ") : STR(" "));
    buffer_append(out, buffer_str(&item));
  }
  buffer_push(out, '\n');
  buffer_free(&item);
}

static void print_ports(Buffer *out, const NodeList *ports) {
  enum { SHOWN_PORTS = 4 };
  buffer_push(out, '(');
  for (size_t i = 0; i < ports->count && ports->count <= SHOWN_PORTS; i++)
    buffer_format(out, "%s%s", i ? ", " : "", dtype_name(node_type(ports->items[i], "T")));
  if (ports->count > SHOWN_PORTS) print_count(out, ports->count, "value");
  buffer_push(out, ')');
}

static void print_callers(const Page *page, const BodyInventory *function) {
  Buffer *out = page->call->out;
  const NodeList *callers = &function->callers;
  for (size_t i = 0; i < smaller(callers->count, SHOWN_CALLERS); i++) {
    buffer_append(out, STR("    called by "));
    buffer_append_printable(out, callers->items[i]->name);
    if (body_is_function(callers->items[i]->body)) buffer_append(out, STR(" in "));
    buffer_append_printable(out, callers->items[i]->body->name);
    if (i + 1 == SHOWN_CALLERS && callers->count > SHOWN_CALLERS) {
      buffer_append(out, STR(", and "));
      print_count(out, callers->count - SHOWN_CALLERS, "more node");
    }
    buffer_push(out, '\n');
  }
  if (callers->count) return;
  buffer_format(out, "    %s\n",
                function->body->in_object_graph ? "kept for the object graph"
                : function->body->in_gradients  ? "kept for a gradient"
                                                : "never called");
}

static void print_functions(const Page *page) {
  const Inventory *inventory = page->inventory;
  Buffer *out = page->call->out;
  if (inventory->functions.count == 0) return;
  print_heading(page, "Functions", STR(""));
  for (size_t i = 0; i < smaller(inventory->functions.count, page->top); i++) {
    const BodyInventory *function = inventory->functions.items[i];
    buffer_append(out, STR("  "));
    buffer_append_printable(out, function->body->name);
    print_ports(out, &function->body->arguments);
    buffer_append(out, STR(" -> "));
    print_ports(out, &function->body->results);
    buffer_append(out, STR(", "));
    print_count(out, function->node_count, "node");
    buffer_push(out, '\n');
    print_callers(page, function);
  }
  print_omission(page, inventory->functions.count);
}

static void add_setting(void *data, Str name, Str value) {
  Table *table = data;
  if (table->starts.count && table->cells.size > vec_last(&table->starts))
    buffer_push(&table->cells, ' ');
  buffer_append_printable(&table->cells, name);
  buffer_push(&table->cells, '=');
  buffer_append(&table->cells, value);
}

// Names the stages that it reads, unless that is just the one before. `numbers` is by node id.
static void print_sources(Buffer *out, const Node *stage, const uint32_t *numbers) {
  size_t start = out->size, count = 0;
  uint32_t source = 0;
  for (uint32_t i = 0; i < stage->input_count; i++) {
    if (!numbers[stage->inputs[i].producer->id]) continue;
    source = numbers[stage->inputs[i].producer->id];
    buffer_format(out, "%s%u", count++ ? ", " : " of ", (unsigned)source);
  }
  if (count == 1 && source + 1 == numbers[stage->id]) out->size = start;
}

static void print_pipeline(const Page *page, const BodyInventory *entry, uint32_t *numbers) {
  print_heading(page, body_is_function(entry->body) ? "Pipeline in " : "Pipeline",
                entry->body->name);
  Table table = table_start(page->call, "rll");
  for (size_t i = 0; i < smaller(entry->stages.count, page->top); i++) {
    Node *stage = entry->stages.items[i];
    numbers[stage->id] = (uint32_t)i + 1;
    print_number(table_cell(&table), i + 1);
    table_text(&table, stage->op->name);
    print_sources(&table.cells, stage, numbers);
    table_cell(&table);
    stage_settings(stage, add_setting, &table);
  }
  table_finish(&table);
  print_omission(page, entry->stages.count);
}

static void print_pipelines(const Page *page) {
  const Inventory *inventory = page->inventory;
  Context *context = page->call->context;
  uint32_t *numbers =
      mem_zeroed(context, (size_t)inventory->graph->node_count + 1, sizeof *numbers);
  size_t count = 0;
  for (size_t i = 0; numbers && i < inventory->bodies.count; i++)
    if (inventory->bodies.items[i].stages.count && count++ < page->top)
      print_pipeline(page, &inventory->bodies.items[i], numbers);
  print_omission(page, count);
  mem_free(context, numbers);
}

void info_print(const ReportCall *call, const Inventory *inventory, size_t top) {
  Page page = {call, inventory, top};
  print_overview(&page);
  print_inputs(&page);
  print_outputs(&page);
  print_signatures(&page);
  print_pipelines(&page);
  print_weights(&page);
  print_ops(&page);
  print_functions(&page);
}
