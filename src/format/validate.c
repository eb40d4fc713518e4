#include "format/validate.h"

typedef enum {
  ACTION_UNPLANNED,
  ACTION_VARINT,
  ACTION_FIXED,
  ACTION_PACKED,
  ACTION_BYTES,
  ACTION_STRING,
  ACTION_MESSAGE,
} Action;

typedef struct Plan Plan;

// What to do on meeting one tag.
typedef struct {
  Action action;
  uint32_t slot_bit; // 0 for a repeated field.
  Plan *inner;
} Move;

enum { SHORT_TAGS = 128 };

#define HIGH_BITS UINT64_C(0x8080808080808080)

// The moves for one type of message. Each is worked out when its tag first occurs, so a small
// graph pays only for the fields that it has.
struct Plan {
  Move moves[SHORT_TAGS];
  const MessageSchema *schema;
  Plan *next;
};

typedef struct {
  const uint8_t *end;
  Plan *plan;
  uint32_t seen_slots;
} Frame;

typedef struct {
  Context *context;
  Validation *validation;
  Plan *plans;
  const uint8_t *at;
  Frame *top;
  Frame frames[WIRE_MAX_DEPTH + 1];
} Walker;

static Plan *plan_for(Walker *walker, const MessageSchema *schema) {
  for (Plan *plan = walker->plans; plan; plan = plan->next)
    if (plan->schema == schema) return plan;
  Plan *plan = mem_zeroed(walker->context, 1, sizeof *plan);
  if (!plan) return NULL;
  plan->schema = schema;
  plan->next = walker->plans;
  walker->plans = plan;
  return plan;
}

static Action action_for(const FieldSchema *field, uint32_t tag) {
  if (field_is_message(field)) return ACTION_MESSAGE;
  if (field->type == PROTOBUF_C_TYPE_STRING) return ACTION_STRING;
  if (field->type == PROTOBUF_C_TYPE_BYTES) return ACTION_BYTES;
  if (wire_type(tag) == WIRE_BYTES) return ACTION_PACKED;
  return wire_type(tag) == WIRE_VARINT ? ACTION_VARINT : ACTION_FIXED;
}

static Move plan_move(Walker *walker, const FieldSchema *field, uint32_t tag) {
  Plan *plan = walker->top->plan;
  if (tag < SHORT_TAGS && plan->moves[tag].action) return plan->moves[tag];
  Move move = {.action = action_for(field, tag)};
  if (!field_is_repeated(field)) move.slot_bit = 1U << schema_slot(plan->schema, field);
  if (field_is_message(field)) move.inner = plan_for(walker, field->descriptor);
  if (tag < SHORT_TAGS) plan->moves[tag] = move;
  return move;
}

static const uint8_t *end_of_input(const Walker *walker) {
  return walker->frames[0].end;
}

// Where the run of ASCII that starts at `text` ends, or a place in it that is well past `wanted`.
// Tags and short sizes are ASCII too, so one look serves the strings that follow as well.
static const uint8_t *end_of_ascii(const uint8_t *text, const uint8_t *wanted,
                                   const uint8_t *last) {
  enum { FARTHER = 512 };
  uint64_t words[2];
  const uint8_t *limit = last - wanted > FARTHER ? wanted + FARTHER : last;
  for (size_t count = (size_t)(limit - text) / sizeof words; count; count--, text += sizeof words) {
    memcpy(words, text, sizeof words);
    uint64_t first = words[0] & HIGH_BITS, second = words[1] & HIGH_BITS;
    if (first | second)
      return text + (first ? __builtin_ctzll(first) : 64 + __builtin_ctzll(second)) / 8;
  }
  return text;
}

// The fast path: passes over sound fields whose move is planned and whose header is short, and
// stops at the end of the input or before anything else.
__attribute__((noinline)) static void skim(Walker *walker) {
  enum { LONGEST_HEADER = 3 };
  const uint8_t *at = walker->at, *ascii_end = at, *const last = end_of_input(walker);
  if (last - at <= LONGEST_HEADER) return;
  const uint8_t *const limit = last - LONGEST_HEADER;
  Frame *top = walker->top, frame = *top;
  size_t fields = 0;
  uint32_t repeated = 0;
  while (at < limit) {
    if (at == frame.end) {
      frame = *--top;
      continue;
    }
    if (at[0] >= SHORT_TAGS) break;
    const Move *move = &frame.plan->moves[at[0]];
    const uint8_t *payload = at + 2;
    ptrdiff_t size = at[1];
    if (__builtin_expect(size >= 0x80, false)) {
      if (at[2] >= 0x80) break;
      size += (*payload++ - 1) * 0x80L;
    }
    uint32_t seen_slots = frame.seen_slots | move->slot_bit;
    uint32_t again = frame.seen_slots & move->slot_bit;
    if (move->action == ACTION_STRING) {
      if (size > frame.end - payload) break;
      if (size > ascii_end - payload) {
        ascii_end = end_of_ascii(payload, payload + size, last);
        if (size > ascii_end - payload) break;
      }
      at = payload + size;
    } else if (move->action == ACTION_MESSAGE) {
      if (size > frame.end - payload || top == walker->frames + WIRE_MAX_DEPTH) break;
      *top++ = (Frame){frame.end, frame.plan, seen_slots};
      frame = (Frame){payload + size, move->inner, 0};
      seen_slots = 0;
      at = payload;
    } else if (move->action == ACTION_VARINT && payload <= frame.end) {
      at = payload;
    } else if (move->action == ACTION_BYTES && size <= frame.end - payload) {
      at = payload + size;
    } else {
      break;
    }
    fields++;
    repeated |= again;
    frame.seen_slots = seen_slots;
  }
  *top = frame;
  walker->top = top;
  walker->at = at;
  walker->validation->known_fields += fields;
  walker->validation->repeats_singular_field |= repeated != 0;
}

// Blames the field that is next. Inside a message that is known to be cut short, only a deeper
// cut says more. Returns false.
static bool blame(Walker *walker, Damage damage) {
  Validation *validation = walker->validation;
  if (validation->damage == DAMAGE_NONE || damage == DAMAGE_CUT_SHORT) {
    validation->damage = damage;
    validation->damage_offset = (size_t)((const char *)walker->at - validation->message.data);
  }
  return false;
}

static bool enter(Walker *walker, Plan *plan, Str payload) {
  if (walker->top == walker->frames + WIRE_MAX_DEPTH) return blame(walker, DAMAGE_TOO_DEEP);
  walker->at = (const uint8_t *)payload.data;
  *++walker->top = (Frame){walker->at + payload.size, plan, 0};
  return plan != NULL;
}

// Finds out why `rest` does not start with a field. A submessage that the input's end cuts short
// is entered all the same, since what is left of it shows its type and the place of the cut.
static bool examine_malformed(Walker *walker, Str rest) {
  bool is_last = walker->top->end == end_of_input(walker);
  Damage ran_out = is_last ? DAMAGE_CUT_SHORT : DAMAGE_OVERRUN;
  uint64_t tag, size;
  if (!wire_read_varint(&rest, &tag))
    return blame(walker, rest.size < WIRE_MAX_VARINT_SIZE ? ran_out : DAMAGE_BAD_TAG);
  WireType type = wire_type((uint32_t)tag);
  if (tag < 8 || tag > UINT32_MAX || type > WIRE_FIXED32) return blame(walker, DAMAGE_BAD_TAG);
  if (type == WIRE_GROUP_START || type == WIRE_GROUP_END) return blame(walker, DAMAGE_BAD_GROUP);
  if (type != WIRE_BYTES || !wire_read_varint(&rest, &size))
    return blame(walker, rest.size < WIRE_MAX_VARINT_SIZE ? ran_out : DAMAGE_BAD_NUMBER);

  blame(walker, ran_out);
  if (!is_last) return false;
  if (!walker->validation->missing_size) walker->validation->missing_size = size - rest.size;
  const FieldSchema *field = schema_field_for_tag(walker->top->plan->schema, (uint32_t)tag);
  if (!field) return false;
  walker->validation->known_fields++;
  return field_is_message(field) && enter(walker, plan_for(walker, field->descriptor), rest);
}

static bool is_well_packed(const FieldSchema *field, Str payload) {
  WireType type = wire_type(field_tag(field));
  if (type != WIRE_VARINT) return payload.size % (type == WIRE_FIXED32 ? 4 : 8) == 0;
  size_t unfinished = 0;
  for (size_t i = 0; i < payload.size && unfinished < WIRE_MAX_VARINT_SIZE; i++)
    unfinished = (uint8_t)payload.data[i] >= 0x80 ? unfinished + 1 : 0;
  return unfinished == 0;
}

// The general path: takes one field of any kind. False when the walk is over.
static bool take_field(Walker *walker) {
  while (walker->at == walker->top->end) {
    if (walker->top == walker->frames) return false;
    walker->top--;
  }
  Str rest = {(const char *)walker->at, (size_t)(walker->top->end - walker->at)};
  WireField wire;
  if (!wire_next(&rest, &wire)) return examine_malformed(walker, rest);

  const FieldSchema *field = schema_field_for_tag(walker->top->plan->schema, wire.tag);
  Move move = field ? plan_move(walker, field, wire.tag) : (Move){0};
  if (move.action == ACTION_STRING && !utf8_is_valid(wire.bytes))
    return blame(walker, DAMAGE_BAD_UTF8);
  if (move.action == ACTION_PACKED && !is_well_packed(field, wire.bytes))
    return blame(walker, DAMAGE_BAD_PACKING);

  *(field ? &walker->validation->known_fields : &walker->validation->unknown_fields) += 1;
  walker->validation->repeats_singular_field |= (walker->top->seen_slots & move.slot_bit) != 0;
  walker->top->seen_slots |= move.slot_bit;
  if (move.action == ACTION_MESSAGE) return enter(walker, move.inner, wire.bytes);
  walker->at += wire.whole.size;
  return true;
}

bool validate_message(Context *context, Validation *validation, const MessageSchema *schema,
                      Str message) {
  *validation = (Validation){.schema = schema, .message = message};
  if (message.size == 0) return !failed(context);
  Walker walker = {
      .context = context, .validation = validation, .at = (const uint8_t *)message.data};
  walker.top = walker.frames;
  *walker.top = (Frame){walker.at + message.size, plan_for(&walker, schema), 0};
  while (keep_going(context) && take_field(&walker)) skim(&walker);

  for (Plan *plan = walker.plans, *next; plan; plan = next) {
    next = plan->next;
    mem_free(context, plan);
  }
  return !failed(context);
}
