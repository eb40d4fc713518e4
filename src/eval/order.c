// Puts a program's instructions into their loops and in order, and finds each value's last use.
#include "eval/program.h"

#include "graph/node.h"

enum { UNSEEN, OPEN, SORTED };

static void add_link(Machine *machine, Link **links, Instruction *instruction) {
  Link *link = arena_alloc(machine->arena, sizeof *link);
  if (!link) return;
  *link = (Link){instruction, *links};
  *links = link;
}

static size_t edge_count(const Instruction *instruction) {
  return instruction->is_loop ? 0 : node_edge_count(instruction->node);
}

static Instruction *producer_of(const Instruction *instruction, size_t index) {
  return instruction->inputs[index] ? instruction->inputs[index]->producer : NULL;
}

// NULL as well when the value comes from the round before.
static Instruction *prerequisite_of(const Instruction *instruction, size_t index) {
  Instruction *producer = producer_of(instruction, index);
  return producer && producer->role != ROLE_NEXT_ITERATION ? producer : NULL;
}

// Depth first, so that a value is made just before it is used. It uses up the prerequisites.
static bool sort(Machine *machine, Instructions *instructions) {
  Context *context = machine->context;
  Instructions sorted = {0}, path = {0};
  for (size_t i = 0; i < instructions->count; i++) instructions->items[i]->visit = UNSEEN;
  for (size_t i = 0; i < instructions->count; i++) {
    if (instructions->items[i]->visit == UNSEEN)
      (void)vec_push(context, &path, instructions->items[i]);
    while (path.count && machine_is_running(machine)) {
      Instruction *current = vec_last(&path);
      const Link *link = current->prerequisites;
      current->visit = link ? OPEN : SORTED;
      if (!link) {
        path.count--;
        (void)vec_push(context, &sorted, current);
        continue;
      }
      current->prerequisites = link->next;
      if (link->instruction->visit == OPEN)
        machine_stop(machine, EVAL_RAISES, link->instruction->node, "it depends on itself");
      if (link->instruction->visit == UNSEEN) (void)vec_push(context, &path, link->instruction);
    }
  }
  vec_free(context, &path);
  vec_free(context, instructions);
  *instructions = sorted;
  return machine_is_running(machine);
}

static Instruction *loop_of_enter(Machine *machine, Map *loops, Instruction *enter) {
  Str name = node_string(enter->node, "frame_name");
  Str key = arena_format(machine->arena, "%p %.*s", (void *)enter->loop, (int)name.size, name.data);
  MapEntry *entry = key.data ? map_entry(machine->context, loops, key) : NULL;
  if (!entry || entry->pointer) return entry ? entry->pointer : NULL;
  Instruction *loop = entry->pointer = ARENA_NEW(machine->arena, Instruction, 1);
  if (!loop) return NULL;
  *loop = (Instruction){enter->node, .loop = enter->loop, .is_loop = true};
  loop->depth = enter->loop->depth + 1;
  if (loop->depth > MOST_NESTED_LOOPS)
    machine_stop(machine, EVAL_TOO_MUCH_WORK, enter->node, "loops are nested over %d deep",
                 MOST_NESTED_LOOPS);
  return loop;
}

static void place_in_loop(Machine *machine, Map *loops, Instruction *root, Instruction *placed) {
  placed->loop = root;
  for (size_t i = 0; i < edge_count(placed); i++) {
    const Instruction *producer = prerequisite_of(placed, i);
    if (producer && producer->output_loop != root) placed->loop = producer->output_loop;
  }
  placed->output_loop = placed->loop;
  if (placed->role == ROLE_ENTER) {
    placed->output_loop = loop_of_enter(machine, loops, placed);
    if (placed->output_loop && !node_bool(placed->node, "is_constant"))
      add_link(machine, &placed->output_loop->carriers, placed);
  } else if (placed->role == ROLE_EXIT && placed->loop != root) {
    placed->output_loop = placed->loop->loop;
  } else if (placed->role == ROLE_NEXT_ITERATION) {
    add_link(machine, &placed->loop->carriers, placed);
    if (placed->loop == root)
      machine_stop(machine, EVAL_RAISES, placed->node, "it lies outside any loop");
  }
}

// Replaces each of the two by the loop around it, until they lie in the same one.
static void lift(Instruction **producer, Instruction **consumer) {
  while ((*producer)->loop != (*consumer)->loop) {
    Instruction **deeper =
        (*producer)->loop->depth >= (*consumer)->loop->depth ? producer : consumer;
    *deeper = (*deeper)->loop;
  }
}

// A loop waits for all that its nodes take from outside, and whatever uses its Exits waits for it.
static void link_across_loops(Machine *machine, const Instruction *root, Instruction *instruction) {
  for (size_t i = edge_count(instruction); i-- > 0;) {
    Instruction *producer = producer_of(instruction, i), *consumer = instruction;
    if (!producer) continue;
    if (producer->output_loop != consumer->loop && producer->output_loop != root) {
      machine_stop(machine, EVAL_RAISES, consumer->node, "its inputs come from different loops");
    } else if (prerequisite_of(instruction, i)) {
      lift(&producer, &consumer);
      add_link(machine, &consumer->prerequisites, producer);
    }
  }
}

static void append(Instruction *instruction, size_t position) {
  Instruction *loop = instruction->loop;
  *(loop->last ? &loop->last->next : &loop->first) = instruction;
  loop->last = instruction;
  instruction->position = position;
}

static void note_uses(const Instruction *root, Instruction *instruction) {
  for (size_t i = 0; i < edge_count(instruction); i++) {
    Slot *slot = instruction->inputs[i];
    if (!slot) continue;
    const Instruction *producer = slot->producer;
    const Instruction *home = !producer                     ? root
                              : producer->role == ROLE_EXIT ? producer->output_loop
                                                            : producer->loop;
    Instruction *user = instruction;
    while (user->loop != home && user->loop != root) user = user->loop;
    if (!slot->last_user || user->position > slot->last_user->position) slot->last_user = user;
  }
}

static void schedule_releases(const Instruction *instruction) {
  for (size_t i = 0; i < edge_count(instruction); i++) {
    Slot *slot = instruction->inputs[i];
    if (!slot || !slot->last_user || slot->is_fetched) continue;
    slot->next_released = slot->last_user->released;
    slot->last_user->released = slot;
    slot->last_user = NULL;
  }
}

static double weight_of(const Instruction *instruction) {
  return 1 + (instruction->role == ROLE_CALL ? instruction->callees[0]->weight : 0);
}

bool program_order(Machine *machine, Program *program, Instructions *instructions) {
  Instruction *root = &program->root;
  size_t count = instructions->count;
  for (size_t i = 0; i < count; i++) {
    Instruction *instruction = instructions->items[i];
    for (size_t j = edge_count(instruction); j-- > 0;)
      if (prerequisite_of(instruction, j))
        add_link(machine, &instruction->prerequisites, prerequisite_of(instruction, j));
  }
  if (!sort(machine, instructions)) return false;

  Map loops = {0};
  for (size_t i = 0; i < count && machine_is_running(machine); i++)
    place_in_loop(machine, &loops, root, instructions->items[i]);
  for (size_t i = 0; i < count && machine_is_running(machine); i++)
    link_across_loops(machine, root, instructions->items[i]);
  for (size_t i = 0; i < loops.entries.count && machine_is_running(machine); i++)
    (void)vec_push(machine->context, instructions, loops.entries.items[i].pointer);
  map_free(machine->context, &loops);
  if (!machine_is_running(machine) || !sort(machine, instructions)) return false;

  for (size_t i = 0; i < instructions->count; i++) append(instructions->items[i], i);
  for (size_t i = 0; i < instructions->count; i++) note_uses(root, instructions->items[i]);
  for (size_t i = 0; i < instructions->count; i++) schedule_releases(instructions->items[i]);
  for (const Instruction *at = root->first; at; at = at->next) program->weight += weight_of(at);
  for (size_t i = 0; i < program->result_count; i++) {
    const Instruction *producer = program->results[i] ? program->results[i]->producer : NULL;
    if (producer && producer->output_loop != root)
      return machine_stop(machine, EVAL_RAISES, producer->node,
                          "it lies in a loop, so it has no one value to fetch");
  }
  return true;
}
