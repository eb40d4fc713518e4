#include "graph/flow.h"

#define NAMED(op)                                                                                  \
  { op, sizeof(op) - 1 }

static const struct {
  Str op;
  FlowRole role;
} flow_ops[] = {
    {NAMED("Switch"), FLOW_SWITCH},       {NAMED("RefSwitch"), FLOW_SWITCH},
    {NAMED("_SwitchN"), FLOW_SWITCH},     {NAMED("Enter"), FLOW_ENTER},
    {NAMED("RefEnter"), FLOW_ENTER},      {NAMED("Exit"), FLOW_OTHER},
    {NAMED("RefExit"), FLOW_OTHER},       {NAMED("LoopCond"), FLOW_OTHER},
    {NAMED("Merge"), FLOW_OTHER},         {NAMED("RefMerge"), FLOW_OTHER},
    {NAMED("NextIteration"), FLOW_OTHER}, {NAMED("RefNextIteration"), FLOW_OTHER},
};

bool node_steers_flow(const Node *node, unsigned roles) {
  for (size_t i = 0; i < COUNT_OF(flow_ops); i++)
    if ((flow_ops[i].role & roles) && str_equal(node->op->name, flow_ops[i].op)) return true;
  return false;
}

bool graph_steers_flow(const Graph *graph, unsigned roles) {
  for (size_t i = 0; i < COUNT_OF(flow_ops); i++)
    if ((flow_ops[i].role & roles) && graph_has_op(graph, flow_ops[i].op.data)) return true;
  return false;
}
