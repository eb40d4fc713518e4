// What a rule builds: a list of nodes, each after those that it uses.
#pragma once

#include "graph/build.h"
#include "rewrite/matcher.h"

typedef enum {
  OPERAND_NONE,
  OPERAND_VALUE,
  OPERAND_CAPTURE, // A value, a node, or the inputs of a rest.
  OPERAND_ROOT,
  OPERAND_BUILT,
  OPERAND_LITERAL,
} OperandKind;

typedef struct {
  OperandKind kind;
  int32_t port; // Selects another output of the node; otherwise PORT_UNSPECIFIED.
  union {
    Value value;
    size_t index; // Of the capture, or in Template.nodes.
    const Literal *literal;
  };
} Operand;

static inline bool operand_is_rest(Operand operand, const Query *query) {
  return operand.kind == OPERAND_CAPTURE && query->captures[operand.index].kind == CAPTURE_REST;
}

typedef struct {
  NamedAttr attr;
  int capture; // Gives the value, unless it is NO_CAPTURE.
} TemplateAttr;

typedef struct TemplateNode {
  struct TemplateNode *next;
  const Op *op; // NULL for that of `like`.
  Operand like;
  bool has_inputs_of_like;
  Str name, device; // Without data for the usual ones.
  Operand *inputs;
  size_t input_count;
  TemplateAttr *attrs;
  size_t attr_count;
} TemplateNode;

typedef struct {
  TemplateNode *nodes;
  size_t node_count;
  Operand *results;
  size_t result_count;
} Template;

// Where a template is built. Each member but the first two may be NULL.
typedef struct {
  Graph *graph;
  Arena *scratch;
  Body *body; // By default that of `beside`, or else of the values that the template uses.
  const Node *beside;
  const Matcher *match;
  Value replaced; // Lends its dtype to the constants that have nothing else to go by.
} TemplateSite;

// The body of the values that it uses; NULL when it uses none.
Body *template_body(const Template *template);
// Appends the values of the template's results.
bool template_build(const Template *template, TemplateSite site, ValueList *results);

// Gives a dtype to each literal among a node's inputs, in `dtypes`, which holds those of the other
// inputs. `wanted` is the dtype that the node's first output should have, if that is known.
void infer_literal_dtypes(const OpDef *def, const NodeSpec *spec, const Literal *const *literals,
                          DType wanted, DType *dtypes);
