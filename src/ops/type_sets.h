// The names that spec strings have for sets of types. Private to this folder.
#pragma once

#include "ops/dtype.h"

typedef struct {
  char name[16];
  uint8_t count;
  uint8_t types[20];
} TypeSet;

static const TypeSet TYPE_SETS[] = {
    {"numbertype",
     19,
     {DT_FLOAT, DT_DOUBLE, DT_INT32, DT_UINT8, DT_INT16, DT_INT8, DT_COMPLEX64, DT_INT64, DT_QINT8,
      DT_QUINT8, DT_QINT32, DT_BFLOAT16, DT_QINT16, DT_QUINT16, DT_UINT16, DT_COMPLEX128, DT_HALF,
      DT_UINT32, DT_UINT64}},
    {"realnumbertype",
     12,
     {DT_FLOAT, DT_DOUBLE, DT_INT32, DT_UINT8, DT_INT16, DT_INT8, DT_INT64, DT_BFLOAT16, DT_UINT16,
      DT_HALF, DT_UINT32, DT_UINT64}},
    {"quantizedtype", 5, {DT_QINT8, DT_QUINT8, DT_QINT32, DT_QINT16, DT_QUINT16}},
};
