// Constants as a rule spells them. Plain numbers have no dtype until they meet a tensor or an op.
#pragma once

#include "graph/tensor.h"

typedef enum { LITERAL_INTEGER, LITERAL_REAL, LITERAL_BOOLEAN, LITERAL_TEXT } LiteralKind;

typedef struct {
  LiteralKind kind;
  union {
    int64_t integer; // Also a boolean.
    double real;
    Str text;
  };
} LiteralItem;

typedef enum {
  LITERAL_SCALAR,
  LITERAL_VECTOR,
  LITERAL_FILLED, // Any shape, with its one item throughout. Only for matching.
  LITERAL_TENSOR,
} LiteralForm;

typedef struct {
  LiteralForm form;
  const LiteralItem *items;
  size_t count;
  DType dtype;      // DT_INVALID unless the rule names one.
  double tolerance; // For matching.
  Tensor tensor;    // For building, its elements last as long as the graph.
  Str name, device; // For building; without data for the usual ones.
} Literal;

// A real number is first rounded to a floating dtype, but never to an integer.
bool literal_matches(const Literal *literal, const Tensor *tensor);
// What it would be with nothing else to go by: int32, int64, float, bool or string.
DType literal_natural_dtype(const Literal *literal);
// Fails when the dtype cannot hold it.
bool literal_to_tensor(Arena *arena, Tensor *tensor, const Literal *literal, DType dtype);
void literal_describe(Buffer *out, const Literal *literal);
