#include "script/engine.h"

#include <stdio.h>

enum {
  LONGEST_INTERVAL = 1000,
  SHORTEST_INTERVAL = 2,
  // The allocator can shorten the interval of the main thread only.
  COROUTINE_INTERVAL = 16,
  LARGE_BLOCK = 1 << 20,
};

static void on_count(lua_State *L, lua_Debug *event);

static void set_interval(lua_State *L, int interval) {
  lua_sethook(L, on_count, LUA_MASKCOUNT, interval);
}

// One instruction can take time in proportion to the largest string or table.
static int interval_for(size_t largest_block) {
  size_t interval = ((size_t)1 << 30) / (largest_block + 1);
  if (interval > LONGEST_INTERVAL) return LONGEST_INTERVAL;
  return interval < SHORTEST_INTERVAL ? SHORTEST_INTERVAL : (int)interval;
}

static void on_count(lua_State *L, lua_Debug *event) {
  (void)event;
  void *data;
  lua_getallocf(L, &data);
  Script *script = data;
  if (script->call_depth == 0) return;
  meter_check(script, L);
  int interval = L == script->L ? script->meter.interval : COROUTINE_INTERVAL;
  if (lua_gethookcount(L) != interval) set_interval(L, interval);
}

static void halt(Script *script, Status status, const char *message) {
  if (script->meter.halt) return;
  script->meter.halt = status;
  snprintf(script->meter.halt_message, sizeof script->meter.halt_message, "%.255s", message);
}

static void note_refusal(Script *script, size_t size, size_t growth) {
  const Context *context = script->context;
  script->meter.refused_size = size;
  script->meter.refused_by_limit =
      context->byte_limit != SIZE_MAX && mem_would_exceed_limit(context, growth);
  if (script->L) set_interval(script->L, 1);
}

static void note_large_block(Script *script, size_t size) {
  Meter *meter = &script->meter;
  if (size > meter->largest_block) meter->largest_block = size;
  meter->interval = interval_for(meter->largest_block);
  if (script->L) set_interval(script->L, 1);
}

// One library call can fill gigabytes without running an instruction, but not without growing.
static bool is_too_late(const Script *script, size_t old_size, size_t new_size) {
  return new_size >= LARGE_BLOCK && new_size > old_size && script->call_depth > 0 &&
         script->context->deadline > 0 && clock_seconds() > script->context->deadline;
}

static void *release(Script *script, void *block, size_t size) {
  Context *context = script->context;
  script->meter.heap_size -= size;
  context->bytes_in_use -= size;
  return context->allocate(context->allocator_data, block, size, 0);
}

__attribute__((noinline)) static void *resize(Script *script, void *block, size_t old_size,
                                              size_t new_size) {
  if (is_too_late(script, old_size, new_size)) {
    halt(script, STATUS_LIMIT, "the time limit was reached");
    set_interval(script->L, 1);
    return NULL;
  }
  void *resized = mem_resize_sized(script->context, block, old_size, new_size);
  if (!resized) {
    note_refusal(script, new_size, new_size > old_size ? new_size - old_size : 0);
    return NULL;
  }
  script->meter.heap_size += new_size - old_size;
  if (new_size == script->meter.refused_size) script->meter.refused_size = 0;
  if (new_size >= LARGE_BLOCK) note_large_block(script, new_size);
  return resized;
}

void *meter_allocate(void *data, void *block, size_t old_size, size_t new_size) {
  if (new_size == 0) return block ? release(data, block, old_size) : NULL;
  // Without a block, Lua passes the object's type as the old size.
  return resize(data, block, block ? old_size : 0, new_size);
}

void meter_start(Script *script) {
  Context *context = script->context;
  Meter *meter = &script->meter;
  ScriptLimits limits = script->options.limits;
  meter->outer_byte_limit = context->byte_limit;
  meter->outer_deadline = context->deadline;
  if (script->is_guest) return;

  size_t base = context->bytes_in_use - meter->heap_size;
  if (limits.bytes && base < context->byte_limit && limits.bytes < context->byte_limit - base)
    context->byte_limit = base + limits.bytes;
  if (limits.seconds > 0) {
    double deadline = clock_seconds() + limits.seconds;
    if (context->deadline <= 0 || deadline < context->deadline) context->deadline = deadline;
  }
  if (meter->largest_block > meter->heap_size) meter->largest_block = meter->heap_size;
  meter->interval = interval_for(meter->largest_block);
  meter->refused_size = 0;
  set_interval(script->L, meter->interval);
}

void meter_stop(Script *script) {
  script->context->byte_limit = script->meter.outer_byte_limit;
  script->context->deadline = script->meter.outer_deadline;
  // A runaway's garbage should not stay with the host.
  if (script->meter.halt) lua_gc(script->L, LUA_GCCOLLECT);
  script->meter.halt = STATUS_OK;
  script->meter.refused_size = 0;
}

void meter_halt(Script *script, lua_State *L) {
  if (script->is_guest) return;
  halt(script, script->context->status, script->context->message);
  set_interval(L, 1);
  set_interval(script->L, 1);
}

bool meter_is_halted(Script *script) {
  const Meter *meter = &script->meter;
  if (meter->refused_size && meter->refused_by_limit)
    halt(script, STATUS_LIMIT, "the memory limit was reached");
  else if (meter->refused_size)
    halt(script, STATUS_NO_MEMORY, "out of memory");
  return meter->halt != STATUS_OK;
}

void meter_check(Script *script, lua_State *L) {
  if (meter_is_halted(script)) {
    clear_error(script->context);
    fail(script->context, script->meter.halt, "%s", script->meter.halt_message);
    mark_error_located(script);
    raise_pending(L);
  }
  if (!check_interrupts(script->context)) raise_pending(L);
}

void meter_spend(Script *script, lua_State *L) {
  if (++script->meter.work < script->meter.interval) return;
  script->meter.work = 0;
  meter_check(script, L);
}

void meter_watch_coroutine(lua_State *L) {
  if (lua_gethookcount(L) > COROUTINE_INTERVAL) set_interval(L, COROUTINE_INTERVAL);
}
