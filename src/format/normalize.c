#include "format/normalize.h"

// A message being written. Its fields come from a run of parts, one for each time it occurred.
typedef struct {
  Str rest;
  size_t next_part, end_part;
} Reader;

typedef struct {
  const MessageSchema *schema;
  Reader reader;
  size_t first_part;
  size_t start; // For wire_end.
  // For each slot, the occurrence that replaced all before it.
  const char *winners[SCHEMA_MAX_FIELDS];
} Frame;

typedef struct {
  Buffer *out;
  VEC(Str) parts;
  VEC(Frame) frames;
} Normalizer;

static bool next_field(const Normalizer *normalizer, Reader *reader, WireField *field) {
  while (!wire_next(&reader->rest, field)) {
    if (reader->next_part == reader->end_part) return false;
    reader->rest = normalizer->parts.items[reader->next_part++];
  }
  return true;
}

// A value replaces what its slot held, except that a submessage merges into an earlier self.
static void find_winners(const Normalizer *normalizer, Frame *frame) {
  const FieldSchema *holders[SCHEMA_MAX_FIELDS] = {0};
  Reader reader = frame->reader;
  for (WireField wire; next_field(normalizer, &reader, &wire);) {
    const FieldSchema *field = schema_field_for_tag(frame->schema, wire.tag);
    if (!field || field_is_repeated(field)) continue;
    unsigned slot = schema_slot(frame->schema, field);
    if (holders[slot] != field || !field_is_message(field)) frame->winners[slot] = wire.whole.data;
    holders[slot] = field;
  }
}

static void open_message(Normalizer *normalizer, const MessageSchema *schema, size_t first_part,
                         size_t start) {
  Frame frame = {.schema = schema,
                 .reader = {.next_part = first_part, .end_part = normalizer->parts.count},
                 .first_part = first_part,
                 .start = start};
  find_winners(normalizer, &frame);
  (void)vec_push(normalizer->out->context, &normalizer->frames, frame);
}

static void open_submessage(Normalizer *normalizer, const FieldSchema *field, WireField first) {
  Context *context = normalizer->out->context;
  size_t first_part = normalizer->parts.count;
  if (!vec_push(context, &normalizer->parts, first.bytes)) return;
  if (!field_is_repeated(field)) {
    Reader reader = vec_last(&normalizer->frames).reader;
    for (WireField later; next_field(normalizer, &reader, &later);)
      if (later.tag == first.tag && !vec_push(context, &normalizer->parts, later.bytes)) return;
  }
  open_message(normalizer, field->descriptor, first_part, wire_begin(normalizer->out, first.tag));
}

static void write_next_field(Normalizer *normalizer) {
  Frame *frame = &vec_last(&normalizer->frames);
  WireField wire;
  if (!next_field(normalizer, &frame->reader, &wire)) {
    normalizer->parts.count = frame->first_part;
    if (--normalizer->frames.count) wire_end(normalizer->out, frame->start);
    return;
  }
  const FieldSchema *field = schema_field_for_tag(frame->schema, wire.tag);
  bool is_singular = field && !field_is_repeated(field);
  if (is_singular && frame->winners[schema_slot(frame->schema, field)] != wire.whole.data) return;
  if (field && field_is_message(field))
    open_submessage(normalizer, field, wire);
  else
    buffer_append(normalizer->out, wire.whole);
}

bool normalize_message(Buffer *out, const MessageSchema *schema, Str message) {
  Context *context = out->context;
  Normalizer normalizer = {.out = out};
  if (buffer_reserve(out, message.size + 2 * (size_t)WIRE_MAX_VARINT_SIZE) &&
      vec_push(context, &normalizer.parts, message))
    open_message(&normalizer, schema, 0, 0);
  while (normalizer.frames.count && keep_going(context)) write_next_field(&normalizer);
  vec_free(context, &normalizer.parts);
  vec_free(context, &normalizer.frames);
  return !failed(context);
}
