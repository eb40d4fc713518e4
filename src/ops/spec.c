#include "ops/spec.h"

#include "base/map.h"
#include "base/quote.h"
#include "base/suggest.h"
#include "ops/fields.h"
#include "ops/literal.h"
#include "ops/type_sets.h"

typedef struct {
  Arena *arena;
  Context *context;
  Str rest;  // Of the spec string being read.
  Map attrs; // The op's attributes, by name.
} Parser;

static bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_word_character(char c) {
  return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
}

static void skip_space(Parser *parser) {
  while (parser->rest.size && strchr(" \t\r\n", parser->rest.data[0]))
    parser->rest = str_drop(parser->rest, 1);
}

static Str take(Parser *parser, size_t size) {
  Str taken = str_take(parser->rest, size);
  parser->rest = str_drop(parser->rest, size);
  skip_space(parser);
  return taken;
}

static bool accept(Parser *parser, const char *symbol) {
  return str_starts_with(parser->rest, str_from(symbol)) && take(parser, strlen(symbol)).size;
}

static bool fail_expected(Parser *parser, const char *what) {
  if (parser->rest.size == 0) return fail(parser->context, STATUS_USAGE, "%s is missing", what);
  return fail(parser->context, STATUS_USAGE, "expected %s at %s", what, QUOTED(parser->rest));
}

static size_t word_size(Str text, size_t from) {
  while (from < text.size && is_word_character(text.data[from])) from++;
  return from;
}

static bool take_word(Parser *parser, Str *word, const char *what) {
  *word = (Str){0};
  if (!parser->rest.size || !is_letter(parser->rest.data[0])) return fail_expected(parser, what);
  *word = take(parser, word_size(parser->rest, 0));
  return true;
}

// Accepts "word (", which leaves the bare word free to be a name.
static bool accept_call(Parser *parser, const char *word) {
  Str before = parser->rest;
  if (accept(parser, word) && accept(parser, "(")) return true;
  parser->rest = before;
  return false;
}

static bool take_name(Parser *parser, Str *name, const char *spec) {
  parser->rest = str_from(spec);
  skip_space(parser);
  if (!take_word(parser, name, "a name")) return false;
  *name = arena_copy(parser->arena, *name);
  return name->data && (accept(parser, ":") || fail_expected(parser, "':' after the name"));
}

static void offer_types(Suggestion *suggestion) {
  for (DType type = DT_FLOAT; type < DT_COUNT; type++)
    suggestion_offer(suggestion, str_from(dtype_name(type)));
}

static bool append_type_set(Buffer *types, Str name) {
  if (str_is(name, "numerictype")) name = STR("numbertype");
  if (str_is(name, "realnumerictype")) name = STR("realnumbertype");
  for (const TypeSet *set = TYPE_SETS; set < TYPE_SETS + COUNT_OF(TYPE_SETS); set++) {
    if (!str_is(name, set->name)) continue;
    buffer_append(types, (Str){(const char *)set->types, set->count});
    return true;
  }
  return false;
}

static bool parse_allowed_type(Parser *parser, Buffer *types) {
  Str word;
  if (!take_word(parser, &word, "a type")) return false;
  if (append_type_set(types, word)) return true;
  DType type = dtype_from_name(word);
  wire_put_varint(types, type);
  if (type != DT_INVALID) return true;
  Suggestion suggestion = {.wanted = word};
  offer_types(&suggestion);
  return fail(parser->context, STATUS_USAGE, "%s is not a type%s", QUOTED(word), HINT(&suggestion));
}

static bool starts_string(Str text) {
  return text.size && (text.data[0] == '\'' || text.data[0] == '"');
}

// A string's field has the same tag in an AttrValue as in its list.
static bool parse_allowed_string(Parser *parser, Buffer *strings) {
  Str rest = parser->rest;
  if (!starts_string(rest)) return fail_expected(parser, "a quoted string");
  size_t end = 1;
  while (end < rest.size && rest.data[end] != rest.data[0]) end += rest.data[end] == '\\' ? 2 : 1;
  if (end >= rest.size) return fail(parser->context, STATUS_USAGE, "a closing quote is missing");
  return literal_encode(strings, ATTR_STRING, false, take(parser, end + 1));
}

static bool parse_allowed_values(Parser *parser, OpAttr *attr, Buffer *items) {
  attr->kind = starts_string(parser->rest) ? ATTR_STRING : ATTR_TYPE;
  do {
    bool parsed = attr->kind == ATTR_STRING ? parse_allowed_string(parser, items)
                                            : parse_allowed_type(parser, items);
    if (!parsed) return false;
  } while (accept(parser, ",") && !str_starts_with(parser->rest, STR("}")));
  return accept(parser, "}") || fail_expected(parser, "',' or '}'");
}

static bool parse_named_kind(Parser *parser, OpAttr *attr, Buffer *types) {
  Str word;
  if (!take_word(parser, &word, "the attribute's kind")) return false;
  attr->kind = append_type_set(types, word) ? ATTR_TYPE : attr_kind_from_name(word);
  return attr->kind != ATTR_NONE ||
         fail(parser->context, STATUS_USAGE,
              "%s is not a kind of attribute; the kinds are string, int, float, bool, type, shape, "
              "tensor, func, a set in braces, and list(...) of any of these",
              QUOTED(word));
}

static Str encode_allowed_values(Arena *arena, AttrKind kind, Str items) {
  Buffer value = {.context = arena->context};
  size_t list = wire_begin(&value, ATTR_VALUE_LIST);
  if (kind == ATTR_TYPE) wire_put_header(&value, ATTR_LIST_PACKED_TYPES, items.size);
  buffer_append(&value, items);
  wire_end(&value, list);
  Str encoded = arena_copy(arena, buffer_str(&value));
  buffer_free(&value);
  return encoded;
}

static bool parse_kind(Parser *parser, OpAttr *attr) {
  attr->is_list = accept_call(parser, "list");
  Buffer allowed = {.context = parser->context};
  bool parsed = accept(parser, "{") ? parse_allowed_values(parser, attr, &allowed)
                                    : parse_named_kind(parser, attr, &allowed);
  if (parsed && allowed.size)
    attr->allowed_values = encode_allowed_values(parser->arena, attr->kind, buffer_str(&allowed));
  buffer_free(&allowed);
  return parsed && (!attr->is_list || accept(parser, ")") || fail_expected(parser, "')'"));
}

static bool parse_minimum(Parser *parser, OpAttr *attr) {
  attr->has_minimum = accept(parser, ">=");
  if (!attr->has_minimum) return true;
  size_t size = word_size(parser->rest, str_starts_with(parser->rest, STR("-")));
  if (!str_to_int(str_take(parser->rest, size), &attr->minimum))
    return fail_expected(parser, "an integer after '>='");
  take(parser, size);
  return true;
}

static bool parse_default(Parser *parser, OpAttr *attr) {
  attr->has_default = accept(parser, "=");
  if (!attr->has_default)
    return !parser->rest.size || fail_expected(parser, "'>=', '=' or the end");
  if (!parser->rest.size) return fail_expected(parser, "the default after '='");
  Buffer value = {.context = parser->context};
  if (literal_encode(&value, attr->kind, attr->is_list, parser->rest))
    attr->default_value = arena_copy(parser->arena, buffer_str(&value));
  buffer_free(&value);
  return !failed(parser->context);
}

static bool parse_attr(Parser *parser, OpAttr *attr, const char *spec) {
  attr->default_value = attr->allowed_values = STR("");
  return take_name(parser, &attr->name, spec) && parse_kind(parser, attr) &&
         parse_minimum(parser, attr) && parse_default(parser, attr) &&
         map_put(parser->context, &parser->attrs, attr->name, attr);
}

static OpAttr *find_attr(Parser *parser, Str name, bool may_be_type) {
  OpAttr *attr = map_get(&parser->attrs, name);
  if (attr) return attr;
  Suggestion suggestion = {.wanted = name};
  for (size_t i = 0; i < parser->attrs.entries.count; i++)
    suggestion_offer(&suggestion, parser->attrs.entries.items[i].key);
  if (may_be_type) offer_types(&suggestion);
  fail(parser->context, STATUS_USAGE, "%s is %s one of the op's attributes%s", QUOTED(name),
       may_be_type ? "neither a type nor" : "not", HINT(&suggestion));
  return NULL;
}

static Str use_as_length(OpAttr *attr) {
  if (!attr->has_minimum) attr->minimum = 1;
  attr->has_minimum = true;
  return attr->name;
}

static bool resolve_type(Parser *parser, OpArg *arg, Str word) {
  arg->type = dtype_from_name(word);
  if (arg->type != DT_INVALID) return true;
  OpAttr *attr = find_attr(parser, word, true);
  if (attr && attr->is_list) arg->type_list_attr = use_as_length(attr);
  if (attr && !attr->is_list) arg->type_attr = attr->name;
  return attr != NULL;
}

static bool parse_arg(Parser *parser, OpArg *arg, const char *spec) {
  arg->type_attr = arg->number_attr = arg->type_list_attr = STR("");
  if (!take_name(parser, &arg->name, spec)) return false;
  arg->is_ref = accept_call(parser, "Ref");
  Str word;
  if (!take_word(parser, &word, "a type or an attribute")) return false;
  if (accept(parser, "*")) {
    OpAttr *count = find_attr(parser, word, false);
    if (!count || !take_word(parser, &word, "a type after '*'")) return false;
    arg->number_attr = use_as_length(count);
  }
  if (arg->is_ref && !accept(parser, ")")) return fail_expected(parser, "')'");
  return resolve_type(parser, arg, word) &&
         (!parser->rest.size || fail_expected(parser, "the end"));
}

static uint32_t count_specs(const char *const *specs) {
  uint32_t count = 0;
  while (specs && specs[count]) count++;
  return count;
}

static bool parse_attrs(Parser *parser, OpDef *def, const char *const *specs) {
  def->attr_count = count_specs(specs);
  OpAttr *attrs = ARENA_NEW(parser->arena, OpAttr, def->attr_count);
  for (uint32_t i = 0; attrs && i < def->attr_count; i++)
    if (!parse_attr(parser, &attrs[i], specs[i]))
      return fail_within(parser->context, "attribute %s", QUOTED(str_from(specs[i])));
  def->attrs = attrs;
  return attrs != NULL;
}

static const OpArg *parse_args(Parser *parser, OpDef *def, const char *const *specs,
                               const char *role) {
  uint32_t count = count_specs(specs);
  OpArg *args = ARENA_NEW(parser->arena, OpArg, count);
  for (uint32_t i = 0; args && i < count; i++) {
    if (!parse_arg(parser, &args[i], specs[i])) {
      fail_within(parser->context, "%s %s", role, QUOTED(str_from(specs[i])));
      return NULL;
    }
    if (args[i].type == DT_RESOURCE) def->flags |= OP_STATEFUL;
  }
  return args;
}

OpDef *op_spec_parse(Arena *arena, const OpSpec *spec) {
  OpDef *def = ARENA_NEW(arena, OpDef, 1);
  if (!def) return NULL;
  *def = (OpDef){
      .name = arena_copy(arena, str_from(spec->name)),
      .input_count = count_specs(spec->inputs),
      .output_count = count_specs(spec->outputs),
      .flags = spec->flags | (spec->flags & OP_DO_NOT_OPTIMIZE ? OP_STATEFUL : 0),
      .shape_function = spec->shape_function,
      .compute_function = spec->compute_function,
  };
  Parser parser = {.arena = arena, .context = arena->context};
  if (parse_attrs(&parser, def, spec->attrs))
    def->inputs = parse_args(&parser, def, spec->inputs, "input");
  if (def->inputs) def->outputs = parse_args(&parser, def, spec->outputs, "output");
  map_free(parser.context, &parser.attrs);
  return failed(parser.context) ? NULL : def;
}
