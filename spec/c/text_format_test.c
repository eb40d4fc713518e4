#include "base/diagnostics.h"
#include "format/message.h"
#include "format/text/decimal.h"
#include "proto/saved_model.pb-c.h"
#include "scratch.h"

#include <float.h>
#include <math.h>

#define ATTR (&tensorflow__attr_value__descriptor)
#define TENSOR (&tensorflow__tensor_proto__descriptor)
#define NODE (&tensorflow__node_def__descriptor)
#define GRAPH (&tensorflow__graph_def__descriptor)
#define COLLECTION (&tensorflow__collection_def__any_list__descriptor)
#define ASSET_URL "type.googleapis.com/tensorflow.AssetFileDef"

typedef struct {
  const MessageSchema *schema;
  const char *text;
  Str wire;
} Pair;

static bool parses_to(const MessageSchema *schema, Str text, Str wire) {
  Buffer out = {.context = &context};
  bool is_right = message_parse(&out, schema, text) && str_equal(buffer_str(&out), wire);
  if (!is_right) fprintf(stderr, "misread: %.*s %s\n", (int)text.size, text.data, context.message);
  clear_error(&context);
  buffer_free(&out);
  return is_right;
}

static void test_spellings(void) {
  const Pair pairs[] = {
      {ATTR, "i: 0", STR("\x18\0")},
      {ATTR, "i:0x1F;", STR("\x18\x1F")},
      {ATTR, "i : 017,", STR("\x18\x0F")},
      {ATTR, "i: - # why not\n 1", STR("\x18\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01")},
      {ATTR, "f: .5f", STR("\x25\0\0\0\x3F")},
      {ATTR, "f: 2.", STR("\x25\0\0\0\x40")},
      {ATTR, "f: -Infinity", STR("\x25\0\0\x80\xFF")},
      {ATTR, "f: 1e39", STR("\x25\0\0\x80\x7F")},
      {ATTR, "f: 3.4028235e+38", STR("\x25\xFF\xFF\x7F\x7F")},
      {ATTR, "b: True", STR("\x28\1")},
      {ATTR, "b: f", STR("\x28\0")},
      {ATTR, "s: 'a\"' \"\\1\\x4\\?\\a\"", STR("\x12\6a\"\1\4?\a")},
      {ATTR, "s: '\\u00e9\\ud83c\\udf31\\U0001F331'",
       STR("\x12\x0A"
           "é🌱🌱")},
      {ATTR, "list: < i: [1, 2] i: 3 f: [] >", STR("\x0A\5\x1A\3\1\2\3")},
      {ATTR, "list { shape [{}, <>], s: ['a', ''] }", STR("\x0A\x09\x3A\0\x3A\0\x12\1a\x12\0")},
      {NODE, "name: '' attr { key: '' value {} }", STR("\x2A\4\x0A\0\x12\0")},
      {NODE, "# old Mac\rop: 'A'\r", STR("\x12\1A")},
      {GRAPH, "versions { producer: 1 } versions { producer: 2 }", STR("\x22\2\x08\2")},
      {&tensorflow__function_spec__descriptor, "experimental_compile: ON", STR("\x30\1")},
  };
  for (size_t i = 0; i < COUNT_OF(pairs); i++)
    CHECK(parses_to(pairs[i].schema, str_from(pairs[i].text), pairs[i].wire));

  CHECK(parses_to(ATTR, STR("\xEF\xBB\xBFi: 1\r\n"), STR("\x18\1")));
  CHECK(parses_to(ATTR, STR("\xFF\xFEs\0:\0'\0\x3C\xD8\x31\xDF'\0"), STR("\x12\4🌱")));
  CHECK(parses_to(ATTR, STR("\xFE\xFF\0i\0:\0007"), STR("\x18\7")));
}

static void test_both_ways(void) {
  const Pair pairs[] = {
      {ATTR, "f: -0\n", STR("\x25\0\0\0\x80")},
      {ATTR, "f: nan\n", STR("\x25\0\0\xC0\x7F")},
      {ATTR, "type: DT_HALF_REF\n", STR("\x30\x77")},
      {ATTR, "type: 77\n", STR("\x30\x4D")},
      {ATTR, "i: -9223372036854775808\n", STR("\x18\x80\x80\x80\x80\x80\x80\x80\x80\x80\1")},
      {ATTR, "s: \"\\000\\n\\\"\\\\\\377~\"\n", STR("\x12\6\0\n\"\\\xFF~")},
      {TENSOR, "uint32_val: 4294967295\n", STR("\x82\1\5\xFF\xFF\xFF\xFF\x0F")},
      {&tensorflow__structured_value__descriptor, "int64_value: -2\n", STR("\x60\3")},
      {GRAPH, "node {\n  op: \"A\"\n  # graft.unknown_field 99 \"\\230\\006\\001\"\n}\n",
       STR("\x0A\6\x12\1A\x98\6\1")},
      {COLLECTION, "value {\n  [" ASSET_URL "] {\n    filename: \"a\"\n  }\n}\n",
       STR("\x0A\x32\x0A\x2B" ASSET_URL "\x12\3\x12\1a")},
      {COLLECTION, "value {\n  type_url: \"" ASSET_URL "\"\n  value: \"\\022\"\n}\n",
       STR("\x0A\x30\x0A\x2B" ASSET_URL "\x12\1\x12")},
  };
  for (size_t i = 0; i < COUNT_OF(pairs); i++) {
    Buffer text = {.context = &context};
    CHECK(message_print(&text, pairs[i].schema, pairs[i].wire));
    CHECK(str_is(buffer_str(&text), pairs[i].text));
    CHECK(parses_to(pairs[i].schema, str_from(pairs[i].text), pairs[i].wire));
    CHECK((context.diagnostics != NULL) == (strchr(pairs[i].text, '#') != NULL));
    diagnostics_withdraw(&context, NULL);
    buffer_free(&text);
  }
}

static bool is_refused(const MessageSchema *schema, Str text, const char *part) {
  Buffer out = {.context = &context};
  message_parse(&out, schema, text);
  buffer_free(&out);
  return context.status == STATUS_BAD_INPUT && error_says(part);
}

static void test_errors(void) {
  const struct {
    const MessageSchema *schema;
    const char *text, *error;
  } cases[] = {
      {GRAPH, "node {\r\n  name: 'é' inptu: 'x' }",
       "line 2, column 13: NodeDef has no field 'inptu'; did you mean 'input'?"},
      {GRAPH, "node {\nnode {}", "is the '{' on line 1 left open?"},
      {GRAPH, "\nnode {", "the NodeDef that opens on line 2, but the text is cut short"},
      {GRAPH, "node { >", "column 8: expected a field or '}'"},
      {GRAPH, "}", "expected a field of GraphDef, but found '}'"},
      {NODE, "name: 'a' name: 'b'", "'name' is given twice"},
      {NODE, "name 'a'", "expected ':' after 'name', but found a string"},
      {NODE, "name: a", "expected a quoted string"},
      {NODE, "name: 'a\n'", "column 7: the string is not closed"},
      {NODE, "name: 'a\\", "cut short inside this string"},
      {NODE, "name: '\\377'", "must be valid UTF-8"},
      {NODE, "name: 'C:\\dir'", "column 10"},
      {NODE, "input: ['a' 1]", "expected ',' or ']'"},
      {NODE, "# graft.unknown_field 9 '\\230'", "damaged"},
      {ATTR, "s: '\\400'", "not an escape"},
      {ATTR, "s: '\\ud83c'", "not an escape"},
      {ATTR, "i: 1 f: 2", "holds only one"},
      {ATTR, "i: 1.5", "expected a whole number for 'i', but found '1.5'"},
      {ATTR, "i: 9223372036854775808", "out of range"},
      {ATTR, "f: 0x1", "expected a number"},
      {ATTR, "b: yes", "expected true or false"},
      {ATTR, "type: DT_FLAOT", "did you mean 'DT_FLOAT'?"},
      {TENSOR, "int_val: -2147483649", "which holds an int32"},
      {TENSOR, "uint64_val: -1", "which holds a uint64"},
      {TENSOR, "uint64_val: 18446744073709551616", "out of range"},
      {COLLECTION, "value { [a.b/my.Type] {} }", "no schema for 'a.b/my.Type'"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    CHECK(is_refused(cases[i].schema, str_from(cases[i].text), cases[i].error));
  CHECK(is_refused(ATTR, STR("\xFF\xFEi\0:"), "UTF-16 text is cut short"));
  CHECK(is_refused(ATTR, STR("\xFF\xFE\n\0\x3C\xD8\n\0"), "line 2: the UTF-16 text is not valid"));
}

static void test_depth_limit(void) {
  for (int depth = WIRE_MAX_DEPTH; depth <= WIRE_MAX_DEPTH + 1; depth++) {
    Buffer text = {.context = &context}, wire = {.context = &context};
    for (int i = 0; i < 2 * depth; i++) buffer_append(&text, i < depth ? STR("args {") : STR("}"));
    CHECK(message_parse(&wire, &tensorflow__full_type_def__descriptor, buffer_str(&text))
              ? depth == WIRE_MAX_DEPTH
              : depth > WIRE_MAX_DEPTH && error_says("nested more than 100 deep"));
    buffer_free(&text);
    buffer_free(&wire);
  }
}

static bool float_prints(float value, const char *expected) {
  char text[DECIMAL_CAPACITY];
  return str_is((Str){text, decimal_print_float(text, value)}, expected);
}

static bool double_prints(double value, const char *expected) {
  char text[DECIMAL_CAPACITY];
  return str_is((Str){text, decimal_print_double(text, value)}, expected);
}

static void test_numbers(void) {
  CHECK(float_prints(0.1F, "0.1") && float_prints(100, "100") && float_prints(1e-4F, "0.0001"));
  CHECK(float_prints(1e-5F, "1e-05") && float_prints(1e20F, "1e+20"));
  CHECK(float_prints(FLT_TRUE_MIN, "1e-45") && float_prints(FLT_MAX, "3.402823466e+38"));
  CHECK(double_prints(0.1 + 0.2, "0.30000000000000004") && double_prints(DBL_TRUE_MIN, "5e-324"));
  CHECK(double_prints(-DBL_MAX, "-1.7976931348623157e+308") && double_prints(-INFINITY, "-inf"));

  size_t wrong = 0;
  for (uint32_t bits = 1; bits < 0x7F800000; bits += 20011) {
    char text[DECIMAL_CAPACITY + 1] = {0};
    float value;
    double read;
    memcpy(&value, &bits, sizeof value);
    size_t size = decimal_print_float(text, value);
    wrong += decimal_parse((Str){text, size}, &read) != size || read != strtod(text, NULL) ||
             (float)read != value || strtof(text, NULL) != value;
  }
  CHECK(wrong == 0);

  // Halfway between two doubles, but for a digit that comes very late.
  char text[1024] = "9007199254740993.";
  memset(text + strlen(text), '0', 900);
  double value;
  CHECK(decimal_parse(str_from(text), &value) && value == 9007199254740992.0);
  text[strlen(text)] = '1';
  CHECK(decimal_parse(str_from(text), &value) && value == 9007199254740994.0);
}

static bool parse_and_print(Context *starved) {
  Buffer wire = {.context = starved}, text = {.context = starved};
  if (message_read(&wire, &tensorflow__saved_model__descriptor,
                   "spec/fuzz/corpus/text/saved_model.pbtxt"))
    message_print(&text, &tensorflow__saved_model__descriptor, buffer_str(&wire));
  buffer_free(&wire);
  buffer_free(&text);
  return !failed(starved);
}

int main(void) {
  context_init(&context, NULL, NULL);
  test_spellings();
  test_both_ways();
  test_errors();
  test_depth_limit();
  test_numbers();
  check_each_allocation(parse_and_print);
  CHECK(context.bytes_in_use == 0);
  return check_summary();
}
