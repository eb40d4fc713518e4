#include "graph/device_name.h"

#include "base/quote.h"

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
