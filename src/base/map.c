#include "base/map.h"

static MapSlot *find_slot(const Map *map, Str key, uint32_t hash) {
  for (size_t i = hash;; i++) {
    MapSlot *slot = &map->slots[i & (map->slot_count - 1)];
    if (!slot->position ||
        (slot->hash == hash && str_equal(map->entries.items[slot->position - 1].key, key)))
      return slot;
  }
}

static bool grow(Context *context, Map *map) {
  size_t count = map->slot_count ? map->slot_count * 2 : 16;
  MapSlot *slots = mem_zeroed(context, count, sizeof *slots);
  if (!slots) return false;
  for (size_t old = 0; old < map->slot_count; old++) {
    if (!map->slots[old].position) continue;
    size_t i = map->slots[old].hash;
    while (slots[i & (count - 1)].position) i++;
    slots[i & (count - 1)] = map->slots[old];
  }
  mem_free(context, map->slots);
  map->slots = slots;
  map->slot_count = count;
  return true;
}

MapEntry *map_find(const Map *map, Str key) {
  if (map->entries.count == 0) return NULL;
  uint32_t position = find_slot(map, key, (uint32_t)str_hash(key))->position;
  return position ? &map->entries.items[position - 1] : NULL;
}

MapEntry *map_entry(Context *context, Map *map, Str key) {
  if (map->entries.count * 2 >= map->slot_count && !grow(context, map)) return NULL;
  uint32_t hash = (uint32_t)str_hash(key);
  MapSlot *slot = find_slot(map, key, hash);
  if (!slot->position) {
    if (!vec_push(context, &map->entries, (MapEntry){.key = key, .number = 0})) return NULL;
    *slot = (MapSlot){hash, (uint32_t)map->entries.count};
  }
  return &map->entries.items[slot->position - 1];
}

void *map_get(const Map *map, Str key) {
  const MapEntry *entry = map_find(map, key);
  return entry ? entry->pointer : NULL;
}

bool map_put(Context *context, Map *map, Str key, void *pointer) {
  MapEntry *entry = map_entry(context, map, key);
  if (entry) entry->pointer = pointer;
  return entry != NULL;
}

void map_free(Context *context, Map *map) {
  vec_free(context, &map->entries);
  mem_free(context, map->slots);
  *map = (Map){0};
}
