#include "graph/device_name.h"

#include "base/quote.h"

#include <inttypes.h>

static bool is_number_or_any(Str text) {
  int64_t number;
  return str_is(text, "*") || (str_to_int(text, &number) && text.data[0] >= '0');
}

static bool is_word_or_any(Str text) {
  for (size_t i = 0; i < text.size; i++) {
    char c = text.data[i];
    bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
    if (!is_letter && (i == 0 || (c != '_' && (c < '0' || c > '9')))) return str_is(text, "*");
  }
  return text.size > 0;
}

static bool is_valid_part(Str part) {
  Str key = str_split(&part, ':');
  if (str_is(key, "job")) return is_word_or_any(part);
  if (!str_is(key, "device"))
    return str_has_word(STR("replica task cpu CPU gpu GPU"), key) && is_number_or_any(part);
  bool has_index = str_contains(part, STR(":"));
  Str type = str_split(&part, ':');
  return is_word_or_any(type) && (!has_index || is_number_or_any(part));
}

bool check_device_name(Context *context, Str name) {
  Str rest = name;
  bool is_valid =
      str_split(&rest, '/').size == 0 && (name.size <= 1 || !str_ends_with(name, STR("/")));
  while (is_valid && rest.size) is_valid = is_valid_part(str_split(&rest, '/'));
  return is_valid || fail(context, STATUS_FAILED,
                          "%s is not a device: write it as in /device:GPU:0", QUOTED(name));
}

static void read_number(uint32_t *field, Str text) {
  int64_t number;
  if (str_to_int(text, &number) && number >= 0 && number < INT32_MAX) *field = (uint32_t)number + 1;
}

static void read_name(Str *field, Str text) {
  if (text.size == 0 || str_is(text, "*")) return;
  *field = str_is(text, "cpu") ? STR("CPU") : str_is(text, "gpu") ? STR("GPU") : text;
}

Placement placement_within(Placement outer, Str device) {
  while (device.size) {
    Str value = str_split(&device, '/');
    Str field = str_split(&value, ':');
    if (str_is(field, "job")) {
      read_name(&outer.job, value);
    } else if (str_is(field, "replica")) {
      read_number(&outer.replica, value);
    } else if (str_is(field, "task")) {
      read_number(&outer.task, value);
    } else {
      read_name(&outer.type, str_is(field, "device") ? str_split(&value, ':') : field);
      read_number(&outer.index, value);
    }
  }
  return outer;
}

void placement_print(Buffer *out, Placement placement) {
  if (placement.job.size)
    buffer_format(out, "/job:%.*s", (int)placement.job.size, placement.job.data);
  if (placement.replica) buffer_format(out, "/replica:%" PRIu32, placement.replica - 1);
  if (placement.task) buffer_format(out, "/task:%" PRIu32, placement.task - 1);
  if (!placement.type.size) return;
  buffer_format(out, "/device:%.*s:", (int)placement.type.size, placement.type.data);
  if (placement.index)
    buffer_format(out, "%" PRIu32, placement.index - 1);
  else
    buffer_push(out, '*');
}
