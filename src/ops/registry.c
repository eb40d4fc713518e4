#include "ops/registry.h"

#include "base/map.h"
#include "base/quote.h"
#include "ops/fields.h"
#include "ops/table.h"

#include <stdlib.h>

struct OpRegistry {
  Context *context;
  Arena arena;
  Map defs; // The declared ops, and those of the table that have been asked for.
  Map dataset_facts;
  size_t version;
};

OpRegistry *registry_new(Context *context) {
  OpRegistry *registry = mem_alloc(context, sizeof *registry);
  if (registry) *registry = (OpRegistry){.context = context, .arena = {.context = context}};
  return registry;
}

void registry_free(OpRegistry *registry) {
  if (!registry) return;
  map_free(registry->context, &registry->defs);
  map_free(registry->context, &registry->dataset_facts);
  arena_free(&registry->arena);
  mem_free(registry->context, registry);
}

static bool remember(OpRegistry *registry, const OpDef *def) {
  return map_put(registry->context, &registry->defs, def->name, (void *)def);
}

const OpDef *registry_find(OpRegistry *registry, Str name) {
  const OpDef *def = map_get(&registry->defs, name);
  size_t index;
  if (def || !op_table_find(&index, name)) return def;
  def = op_table_parse(&registry->arena, index);
  return def && remember(registry, def) ? def : NULL;
}

void registry_suggest(const OpRegistry *registry, Suggestion *suggestion) {
  for (size_t i = 0; i < op_table_size(); i++) suggestion_offer(suggestion, op_table_name(i));
  for (size_t i = 0; i < registry->defs.entries.count; i++)
    suggestion_offer(suggestion, registry->defs.entries.items[i].key);
}

size_t registry_version(const OpRegistry *registry) {
  return registry->version;
}

const OpDef *registry_declare(OpRegistry *registry, const OpSpec *spec) {
  const OpDef *def = op_spec_parse(&registry->arena, spec);
  if (!def || !op_def_validate(registry->context, def, STATUS_USAGE) || !remember(registry, def)) {
    fail_within(registry->context, "op %s", QUOTED(str_from(spec->name)));
    return NULL;
  }
  registry->version++;
  return def;
}

static bool read_listed_op(OpRegistry *registry, Map *listed, Str message) {
  Context *context = registry->context;
  OpDef *def = (OpDef *)op_def_decode(&registry->arena, message);
  if (!def) return false;
  if (!op_def_validate(context, def, STATUS_BAD_INPUT))
    return fail_within(context, "op %s", QUOTED(def->name));
  if (map_find(listed, def->name))
    return fail(context, STATUS_BAD_INPUT, "op %s is listed twice", QUOTED(def->name));
  const OpDef *known = map_get(&registry->defs, def->name);
  if (known) {
    def->shape_function = known->shape_function;
    def->flags |= known->flags & OP_DO_NOT_OPTIMIZE;
  }
  return map_put(context, listed, def->name, def);
}

bool registry_declare_list(OpRegistry *registry, Str op_list) {
  Context *context = registry->context;
  Map listed = {0};
  for (Str message; keep_going(context) && wire_next_bytes(&op_list, OP_LIST_OP, &message);)
    read_listed_op(registry, &listed, message);
  for (size_t i = 0; i < listed.entries.count && !failed(context); i++)
    registry->version += remember(registry, listed.entries.items[i].pointer);
  map_free(context, &listed);
  return !failed(context);
}

const Str *registry_names(const OpRegistry *registry, Arena *arena, size_t *count) {
  *count = 0;
  Str *names = ARENA_NEW(arena, Str, op_table_size() + registry->defs.entries.count);
  if (!names) return NULL;
  for (size_t i = 0; i < op_table_size(); i++) names[(*count)++] = op_table_name(i);
  for (size_t i = 0, ignored; i < registry->defs.entries.count; i++) {
    Str name = registry->defs.entries.items[i].key;
    if (!op_table_find(&ignored, name)) names[(*count)++] = name;
  }
  qsort(names, *count, sizeof *names, str_compare_items);
  return names;
}

unsigned registry_dataset_facts(const OpRegistry *registry, Str name) {
  const MapEntry *entry = map_find(&registry->dataset_facts, name);
  return entry ? (unsigned)entry->number : 0;
}

bool registry_set_dataset_facts(OpRegistry *registry, Str name, unsigned facts) {
  MapEntry *entry = map_find(&registry->dataset_facts, name);
  if (!entry) {
    Str key = arena_copy(&registry->arena, name);
    entry = key.data ? map_entry(registry->context, &registry->dataset_facts, key) : NULL;
  }
  if (entry) entry->number = facts;
  return entry != NULL;
}
