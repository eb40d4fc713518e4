#include "script/sandbox/pattern.h"

enum { DEEPEST_BACKTRACKING = 200, BYTES_PER_INSTRUCTION = 64 };

static bool is_between(uint8_t byte, int first, int last) {
  return byte >= first && byte <= last;
}

// As in the C locale. A letter that names no class stands for itself.
static bool is_in_class(uint8_t byte, uint8_t letter) {
  bool is_letter = is_between(byte | 0x20, 'a', 'z'), is_digit = is_between(byte, '0', '9');
  bool is_complement = is_between(letter, 'A', 'Z'), is_member;
  switch (is_complement ? letter | 0x20 : letter) {
  case 'a': is_member = is_letter; break;
  case 'c': is_member = byte < ' ' || byte == 0x7F; break;
  case 'd': is_member = is_digit; break;
  case 'g': is_member = is_between(byte, '!', '~'); break;
  case 'l': is_member = is_between(byte, 'a', 'z'); break;
  case 'p': is_member = is_between(byte, '!', '~') && !is_letter && !is_digit; break;
  case 's': is_member = byte == ' ' || is_between(byte, '\t', '\r'); break;
  case 'u': is_member = is_between(byte, 'A', 'Z'); break;
  case 'w': is_member = is_letter || is_digit; break;
  case 'x': is_member = is_digit || is_between(byte | 0x20, 'a', 'f'); break;
  case 'z': is_member = byte == 0; break;
  default: return byte == letter;
  }
  return is_member != is_complement;
}

// `set` has its brackets.
static bool is_in_set(uint8_t byte, Str set) {
  const uint8_t *members = (const uint8_t *)set.data;
  bool is_complement = members[1] == '^';
  for (size_t i = is_complement ? 2 : 1, end = set.size - 1; i < end; i++) {
    bool is_member;
    if (members[i] == '%') {
      is_member = is_in_class(byte, members[++i]);
    } else if (i + 2 < end && members[i + 1] == '-') {
      is_member = is_between(byte, members[i], members[i + 2]);
      i += 2;
    } else {
      is_member = byte == members[i];
    }
    if (is_member) return !is_complement;
  }
  return is_complement;
}

// For one step that looks at `size` bytes.
static void spend(const PatternMatch *match, size_t size) {
  if (size > (size_t)BYTES_PER_INSTRUCTION * 1024)
    meter_check(match->script, match->L);
  else
    meter_spend(match->script, match->L);
}

// Takes what stands for one byte from the start of the pattern: itself, ".", a class or a set.
static Str take_item(const PatternMatch *match, Str *pattern) {
  size_t size = 1;
  if (pattern->data[0] == '%') {
    if (++size > pattern->size) raise_error(match->L, "malformed pattern (ends with '%%')");
  } else if (pattern->data[0] == '[') {
    if (size < pattern->size && pattern->data[size] == '^') size++;
    // The first member may be a bracket.
    size_t first = size;
    while (size < pattern->size && (size == first || pattern->data[size] != ']'))
      size += pattern->data[size] == '%' ? 2 : 1;
    if (++size > pattern->size) raise_error(match->L, "malformed pattern (missing ']')");
  }
  spend(match, size);
  Str item = str_take(*pattern, size);
  *pattern = str_drop(*pattern, size);
  return item;
}

static bool item_matches(const PatternMatch *match, Str item, size_t at) {
  if (at >= match->subject.size) return false;
  spend(match, item.size);
  uint8_t byte = (uint8_t)match->subject.data[at];
  switch (item.data[0]) {
  case '.': return true;
  case '%': return is_in_class(byte, (uint8_t)item.data[1]);
  case '[': return is_in_set(byte, item);
  default: return byte == (uint8_t)item.data[0];
  }
}

static bool try_rest(PatternMatch *match, size_t at, Str pattern);

static bool match_longest(PatternMatch *match, size_t at, Str item, size_t fewest, size_t most,
                          Str rest) {
  size_t count = 0;
  while (count < most && item_matches(match, item, at + count)) count++;
  for (size_t tries = count + 1; tries-- > fewest;)
    if (try_rest(match, at + tries, rest)) return true;
  return false;
}

static bool match_shortest(PatternMatch *match, size_t at, Str item, Str rest) {
  for (; !try_rest(match, at, rest); at++)
    if (!item_matches(match, item, at)) return false;
  return true;
}

static bool open_capture(PatternMatch *match, size_t at, Str rest) {
  if (match->capture_count == MOST_CAPTURES) raise_error(match->L, "too many captures");
  bool is_position = str_starts_with(rest, STR(")"));
  match->captures[match->capture_count++] =
      (PatternCapture){at, at, is_position ? CAPTURE_POSITION : CAPTURE_OPEN};
  if (try_rest(match, at, str_drop(rest, is_position))) return true;
  match->capture_count--;
  return false;
}

static bool close_capture(PatternMatch *match, size_t at, Str rest) {
  int index = match->capture_count - 1;
  while (index >= 0 && match->captures[index].kind != CAPTURE_OPEN) index--;
  if (index < 0) raise_error(match->L, "invalid pattern capture");
  PatternCapture *capture = &match->captures[index];
  capture->end = at;
  capture->kind = CAPTURE_TEXT;
  if (try_rest(match, at, rest)) return true;
  capture->kind = CAPTURE_OPEN;
  return false;
}

static bool skip_balanced(const PatternMatch *match, size_t *at, Str *pattern) {
  if (pattern->size < 2) raise_error(match->L, "malformed pattern (missing arguments to '%%b')");
  char opener = pattern->data[0], closer = pattern->data[1];
  *pattern = str_drop(*pattern, 2);
  Str subject = match->subject;
  if (*at == subject.size || subject.data[(*at)++] != opener) return false;
  size_t depth = 1;
  while (depth && *at < subject.size) {
    spend(match, 1);
    char byte = subject.data[(*at)++];
    if (byte == closer)
      depth--;
    else if (byte == opener)
      depth++;
  }
  return depth == 0;
}

static bool is_at_frontier(const PatternMatch *match, size_t at, Str *pattern) {
  if (!str_starts_with(*pattern, STR("[")))
    raise_error(match->L, "missing '[' after '%%f' in pattern");
  Str set = take_item(match, pattern), subject = match->subject;
  return !is_in_set(at > 0 ? (uint8_t)subject.data[at - 1] : 0, set) &&
         is_in_set(at < subject.size ? (uint8_t)subject.data[at] : 0, set);
}

static Str capture_text(const PatternMatch *match, PatternCapture capture) {
  return str_drop(str_take(match->subject, capture.end), capture.start);
}

static bool skip_capture_again(const PatternMatch *match, size_t *at, int index) {
  if (index < 0 || index >= match->capture_count || match->captures[index].kind == CAPTURE_OPEN)
    raise_error(match->L, "invalid capture index %%%d in pattern", index + 1);
  if (match->captures[index].kind == CAPTURE_POSITION) return false;
  Str text = capture_text(match, match->captures[index]);
  spend(match, text.size);
  if (!str_starts_with(str_drop(match->subject, *at), text)) return false;
  *at += text.size;
  return true;
}

static bool starts_with_escape(Str pattern) {
  if (pattern.size < 2 || pattern.data[0] != '%') return false;
  uint8_t letter = (uint8_t)pattern.data[1];
  return letter == 'b' || letter == 'f' || is_between(letter, '0', '9');
}

static bool match_escape(const PatternMatch *match, size_t *at, Str *pattern) {
  char letter = pattern->data[1];
  *pattern = str_drop(*pattern, 2);
  if (letter == 'b') return skip_balanced(match, at, pattern);
  if (letter == 'f') return is_at_frontier(match, *at, pattern);
  return skip_capture_again(match, at, letter - '1');
}

static bool match_rest(PatternMatch *match, size_t at, Str pattern) {
  while (pattern.size) {
    if (pattern.data[0] == '(') return open_capture(match, at, str_drop(pattern, 1));
    if (pattern.data[0] == ')') return close_capture(match, at, str_drop(pattern, 1));
    if (str_is(pattern, "$")) {
      if (at < match->subject.size) return false;
      break;
    }
    if (starts_with_escape(pattern)) {
      if (!match_escape(match, &at, &pattern)) return false;
      continue;
    }
    Str item = take_item(match, &pattern);
    char repeat = pattern.size ? pattern.data[0] : '\0';
    bool may_be_absent = repeat == '*' || repeat == '?' || repeat == '-';
    if (may_be_absent || repeat == '+') pattern = str_drop(pattern, 1);
    if (!item_matches(match, item, at)) {
      if (!may_be_absent) return false;
    } else if (repeat == '-') {
      return match_shortest(match, at, item, pattern);
    } else if (may_be_absent || repeat == '+') {
      return match_longest(match, at, item, repeat == '+', repeat == '?' ? 1 : SIZE_MAX, pattern);
    } else {
      at++;
    }
  }
  match->end = at;
  return true;
}

static bool try_rest(PatternMatch *match, size_t at, Str pattern) {
  if (++match->depth > DEEPEST_BACKTRACKING) raise_error(match->L, "pattern too complex");
  spend(match, 1);
  bool matches = match_rest(match, at, pattern);
  match->depth--;
  return matches;
}

bool pattern_matches_at(PatternMatch *match, size_t position) {
  match->start = position;
  match->capture_count = match->depth = 0;
  return try_rest(match, position, match->pattern);
}

void pattern_push_capture(const PatternMatch *match, int index) {
  PatternCapture capture = {match->start, match->end, CAPTURE_TEXT};
  if (index < match->capture_count)
    capture = match->captures[index];
  else if (index > 0)
    raise_error(match->L, "invalid capture index %%%d in replacement string", index + 1);
  if (capture.kind == CAPTURE_OPEN) raise_error(match->L, "unfinished capture");
  if (capture.kind == CAPTURE_POSITION)
    lua_pushinteger(match->L, (lua_Integer)capture.start + 1);
  else
    push_str(match->L, capture_text(match, capture));
}
