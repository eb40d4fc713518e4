#include "format/text/names.h"

#include "proto/any.pb-c.h"
#include "proto/checkpoint.pb-c.h"
#include "proto/collection.pb-c.h"
#include "proto/saved_model.pb-c.h"
#include "proto/session_bundle.pb-c.h"
#include "proto/tpu.pb-c.h"

// Names that older TensorFlows wrote. They are read but not written, as 2.19 rejects them.
static const struct {
  const void *schema;
  const char *name;
  int32_t number;
} old_names[] = {
    {&tensorflow__function_spec__descriptor, "experimental_compile", 6},
    {&tensorflow__type_spec_proto__type_spec_class__descriptor, "NDARRAY_SPEC", 11},
};

static const AnyType any_types[] = {
    {&tensorflow__asset_file_def__descriptor, true},
    {&tensorflow__tensor_info__descriptor, true},
    {&tensorflow__tensor_proto__descriptor, true},
    {&tensorflow__tensor_shape_proto__descriptor, true},
    {&tensorflow__variable_def__descriptor, true},
    {&tensorflow__saver_def__descriptor, true},
    {&tensorflow__queue_runner_def__descriptor, false},
    {&tensorflow__cond_context_def__descriptor, false},
    {&tensorflow__while_context_def__descriptor, false},
    {&tensorflow__graph_def__descriptor, false},
    {&tensorflow__meta_graph_def__descriptor, false},
    {&tensorflow__signature_def__descriptor, false},
    {&tensorflow__collection_def__descriptor, false},
    {&tensorflow__node_def__descriptor, false},
    {&tensorflow__attr_value__descriptor, false},
    {&tensorflow__name_attr_list__descriptor, false},
    {&tensorflow__function_def__descriptor, false},
    {&tensorflow__function_def_library__descriptor, false},
    {&tensorflow__op_def__descriptor, false},
    {&tensorflow__op_list__descriptor, false},
    {&tensorflow__version_def__descriptor, false},
    {&tensorflow__structured_value__descriptor, false},
    {&tensorflow__trackable_object_graph__descriptor, false},
    {&tensorflow__tpu__padding_map__descriptor, false},
    {&tensorflow__serving__signatures__descriptor, false},
    {&tensorflow__serving__asset_file__descriptor, false},
    {&google__protobuf__any__descriptor, false},
    {&google__protobuf__bool_value__descriptor, false},
    {&google__protobuf__bytes_value__descriptor, false},
    {&google__protobuf__double_value__descriptor, false},
    {&google__protobuf__float_value__descriptor, false},
    {&google__protobuf__int32_value__descriptor, false},
    {&google__protobuf__int64_value__descriptor, false},
    {&google__protobuf__string_value__descriptor, false},
    {&google__protobuf__uint32_value__descriptor, false},
    {&google__protobuf__uint64_value__descriptor, false},
};

// Orders as strcmp does. Quicker than it for short names, and `word` holds no NUL.
static int compare_name(Str word, const char *name) {
  size_t i = 0;
  while (i < word.size && word.data[i] == name[i]) i++;
  return (i < word.size ? word.data[i] : 0) - name[i];
}

static bool find_old_name(const void *schema, Str name, int32_t *number) {
  for (size_t i = 0; i < COUNT_OF(old_names); i++) {
    if (old_names[i].schema != schema || !str_is(name, old_names[i].name)) continue;
    *number = old_names[i].number;
    return true;
  }
  return false;
}

const FieldSchema *field_named(const MessageSchema *schema, Str name, const FieldSchema *likely) {
  const FieldSchema *field = likely ? likely : schema->fields;
  for (unsigned i = 0; i < schema->n_fields; i++) {
    if (compare_name(name, field->name) == 0) return field;
    if (++field == schema->fields + schema->n_fields) field = schema->fields;
  }
  int32_t number;
  if (!find_old_name(schema, name, &number)) return NULL;
  return protobuf_c_message_descriptor_get_field(schema, (unsigned)number);
}

void offer_field_names(Suggestion *suggestion, const MessageSchema *schema) {
  for (unsigned i = 0; i < schema->n_fields; i++)
    suggestion_offer(suggestion, str_from(schema->fields[i].name));
}

bool enum_value_named(const EnumSchema *schema, Str name, int32_t *value) {
  for (unsigned low = 0, high = schema->n_value_names; low < high;) {
    const ProtobufCEnumValueIndex *middle = &schema->values_by_name[(low + high) / 2];
    int order = compare_name(name, middle->name);
    if (order == 0) {
      *value = schema->values[middle->index].value;
      return true;
    }
    if (order < 0)
      high = (low + high) / 2;
    else
      low = (low + high) / 2 + 1;
  }
  return find_old_name(schema, name, value);
}

bool schema_is_any(const MessageSchema *schema) {
  return schema == &google__protobuf__any__descriptor;
}

const AnyType *any_type_for_url(Str url) {
  size_t slash = str_find_last(url, '/');
  for (size_t i = 0; slash < url.size && i < COUNT_OF(any_types); i++)
    if (str_is(str_drop(url, slash + 1), any_types[i].schema->name)) return &any_types[i];
  return NULL;
}
