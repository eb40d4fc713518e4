#include "ops/registry.h"

#include "base/map.h"
#include "base/quote.h"
#include "ops/fields.h"
#include "ops/table.h"

#include <stdlib.h>

struct OpRegistry {
  Context *context;
  Arena arena;
  Map defs;  // The declared ops, and those of the table that have been asked for.
  Map facts; // Those that were declared.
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
  map_free(registry->context, &registry->facts);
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
  if (!def || !op_def_validate(registry->context, def, STATUS_USAGE)) {
    fail_within(registry->context, "op %s", QUOTED(str_from(spec->name)));
    return NULL;
  }
  if (spec->facts && *spec->facts && !registry_declare_facts(registry, def->name, spec->facts))
    return NULL;
  registry->version++;
  return remember(registry, def) ? def : NULL;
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
    def->compute_function = known->compute_function;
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

static Effect effect_of_signature(const OpDef *def) {
  bool acts = (def->flags & (OP_STATEFUL | OP_COMMUNICATES)) || def->output_count == 0;
  for (uint32_t i = 0; i < def->input_count; i++) acts |= def->inputs[i].is_ref;
  for (uint32_t i = 0; i < def->output_count; i++) acts |= def->outputs[i].is_ref;
  return acts ? EFFECT_WRITES_STATE : EFFECT_PURE;
}

OpFacts registry_facts(OpRegistry *registry, Str name) {
  const OpFacts *declared = map_get(&registry->facts, name);
  OpFacts facts = declared ? *declared : op_table_facts(name);
  const OpDef *def = registry_find(registry, name);
  if (!def) return facts;
  size_t ignored;
  if (!declared && !facts.row && op_table_find(&ignored, name))
    facts.effect = effect_of_signature(def);
  if (def->flags & OP_COMMUTATIVE) facts.traits |= TRAIT_COMMUTATIVE;
  if (def->flags & OP_COMMUNICATES) facts.traits |= TRAIT_COMMUNICATES;
  return facts;
}

const Str *registry_ops_with(const OpRegistry *registry, Arena *arena, Traits traits,
                             size_t *count) {
  *count = 0;
  Str *names = ARENA_NEW(arena, Str, op_table_row_count() + registry->facts.entries.count);
  if (!names) return NULL;
  for (uint32_t row = 1; row <= op_table_row_count(); row++)
    if (op_table_row(row, &names[*count]).traits & traits) ++*count;
  for (size_t i = 0; i < registry->facts.entries.count; i++) {
    const MapEntry *entry = &registry->facts.entries.items[i];
    if (((const OpFacts *)entry->pointer)->traits & traits) names[(*count)++] = entry->key;
  }
  qsort(names, *count, sizeof *names, str_compare_items);
  return names;
}

OpFacts *registry_edit_facts(OpRegistry *registry, Str name) {
  registry->version++;
  OpFacts *facts = map_get(&registry->facts, name);
  if (facts) return facts;
  facts = ARENA_NEW(&registry->arena, OpFacts, 1);
  if (facts) *facts = registry_facts(registry, name);
  Str key = arena_copy(&registry->arena, name);
  return !failed(registry->context) && map_put(registry->context, &registry->facts, key, facts)
             ? facts
             : NULL;
}

static bool read_fact(Context *context, OpFacts *facts, const char *word) {
  Suggestion suggestion = {.wanted = str_from(word)};
  for (unsigned i = 0; effect_names[i]; i++) {
    suggestion_offer(&suggestion, str_from(effect_names[i]));
    if (strcmp(word, effect_names[i]) != 0) continue;
    // Of two effects the graver counts, as it also keeps passes from what the milder forbids.
    Effect effect = (Effect)(1U << i >> 1);
    if (facts->effect == EFFECT_ANY || effect > facts->effect) facts->effect = effect;
    return true;
  }
  for (unsigned i = 0; TRAITS_DECLARABLE >> i; i++) {
    suggestion_offer(&suggestion, str_from(trait_names[i]));
    if (strcmp(word, trait_names[i]) != 0) continue;
    facts->traits |= (Traits)1 << i;
    return true;
  }
  return fail(context, STATUS_USAGE, "%s is no effect or trait that an op can be given%s",
              QUOTED(suggestion.wanted), HINT(&suggestion));
}

bool registry_declare_facts(OpRegistry *registry, Str name, const char *const *words) {
  Context *context = registry->context;
  OpFacts given = {.effect = EFFECT_ANY};
  for (; *words; words++)
    if (!read_fact(context, &given, *words)) return fail_within(context, "op %s", QUOTED(name));
  if (op_table_facts(name).row)
    return fail(context, STATUS_USAGE, "the facts about %s are built in", QUOTED(name));
  if (given.effect == EFFECT_ANY) given.effect = EFFECT_UNKNOWN;
  if ((given.traits & (TRAIT_IN_PLACE | TRAIT_COMMUNICATES)) && given.effect < EFFECT_WRITES_STATE)
    given.effect = EFFECT_WRITES_STATE;
  OpFacts *facts = registry_edit_facts(registry, name);
  if (facts)
    *facts = (OpFacts){.traits = given.traits, .dataset = facts->dataset, .effect = given.effect};
  return facts != NULL;
}
