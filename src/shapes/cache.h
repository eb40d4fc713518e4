// The state of shape inference on one graph.
//
// Each node has findings of its own, for which a function's arguments are as declared. A call runs
// the inference through an instance of its function: the body with the facts of that call's inputs.
// Only an instance's results are kept, and equal calls share them.
#pragma once

#include "shapes/rule.h"

typedef enum { UNSEEN, OPEN, DONE } Progress;

// When a node's entry is DONE, so are those of all the inputs that its rule may read.
typedef struct {
  const Findings *findings;
  const Instance *instance; // That the entry is about.
  uint32_t next_edited;     // A node's id plus 1, in the list of ShapeCache.edited.
  uint8_t progress;
  bool is_edited;
} Entry;

typedef VEC(Entry) Entries;

// What is kept about a function.
typedef struct Callee Callee;

struct Callee {
  Body *body;
  Map instances;         // By the facts of their arguments.
  size_t cost;           // Their share of ShapeCache.instance_cost.
  NodeList consumers;    // The nodes whose own findings rest on an instance,
  VEC(Callee *) callers; // and the functions whose instances do.
  Callee *next_edited;
  bool is_edited;
  bool is_running;
  bool is_generic;
  Map declared_arguments; // From the signature, by name.
};

struct Instance {
  Callee *callee;
  const Facts *const *arguments;
  const Findings *results;
  ShapeConflict conflict; // The first within it.
  Progress progress;
};

// Infers a node or, when `node` is NULL, the results of an instance.
typedef struct {
  Node *node;
  Instance *instance;
  size_t next; // The input or result to look at.
} Task;

struct ShapeCache {
  Graph *graph;
  Context *context;
  FactStore store;
  Arena scratch;
  size_t registry_version;
  int64_t graph_version; // -1 until it is needed.

  // By node id. Calls are never followed into a function that is running, so one table serves all
  // the instances under way.
  Entries own, called;
  VEC(Callee *) callees;  // By body id.
  size_t instance_cost;   // The nodes of all instances together.
  VEC(Task) tasks;        // In place of recursion.
  ShapeContext rule_call; // Kept for its memory.
  Buffer encoded;         // Likewise.

  uint32_t edited; // The first node that has findings from before an edit, as its id plus 1.
  Callee *edited_callees;
  size_t recheck_budget;
  NodeList forgotten; // A worklist.
  bool is_busy;
  bool is_spoiled; // An error cut the work short, so nothing here can be relied on.
};

static inline Entry *entry_of(const ShapeCache *cache, const Node *node, const Instance *instance) {
  if (!instance) return &cache->own.items[node->id];
  Entry *entry = &cache->called.items[node->id];
  if (entry->instance != instance) *entry = (Entry){.instance = instance};
  return entry;
}

// A value that is still OPEN lies on a cycle, and so is unknown.
static inline const Facts *facts_of(const ShapeCache *cache, Value value,
                                    const Instance *instance) {
  if (!value.node || value.node->id >= cache->own.count) return NULL;
  const Entry *entry = entry_of(cache, value.node, instance);
  return entry->progress == DONE ? findings_at(entry->findings, value.port) : NULL;
}

// The node's own findings, up to date. NULL on failure.
const Findings *cache_findings(Node *node);

// Works out the node's own findings, unless it has them, and those of whatever it needs.
const Findings *evaluate(ShapeCache *cache, Node *node);
// Whether the findings of the node follow from those of its inputs.
bool has_rule(ShapeCache *cache, const Node *node);

// Finds or adds the record. NULL when out of memory.
Callee *callee_of(ShapeCache *cache, Body *function);
// Drops its instances, and the record of what rests on them.
void callee_reset(ShapeCache *cache, Callee *callee);
