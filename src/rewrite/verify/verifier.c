#include "rewrite/verify/verifier.h"

#include "base/diagnostics.h"
#include "graph/effects.h"
#include "graph/transaction.h"
#include "graph/verify.h"
#include "rewrite/verify/own_edits.h"
#include "rewrite/verify/search.h"
#include "rewrite/verify/shrink.h"
#include "rewrite/verify/upstream.h"
#include "shapes/shapes.h"

#include <math.h>

enum { LARGEST_INPUT = 1 << 25 };

// For all the firings of one run. It is a few tens of seconds.
static const double WORK_FOR_A_RUN = 2e10;

// What holds of every region with one key.
typedef struct {
  Verdict verdict;
  bool depends_on_shapes; // So the key that has them tells.
  bool relies_on_upstream, differs_at_specials;
  double error;
  const char *reason;
} Outcome;

// ---- Comparing a region

static Finding compare_on(Verifier *verifier, const SampledInput *inputs) {
  const Region *region = &verifier->region;
  Trial trial = region_trial(&verifier->scratch, region, verifier_is_brief(verifier));
  Landmarks landmarks = {0};
  landmarks_add(&landmarks, region->nodes.items, region->nodes.count);
  search_inputs(&trial, inputs, landmarks);
  trial_free(&trial);
  verifier->work += trial.work;
  verifier->search_count++;
  return trial.finding;
}

static Finding unknown_because(const char *reason) {
  return (Finding){.verdict = VERDICT_UNKNOWN, .reason = reason};
}

// NULL when nothing stands in the way.
static const char *obstacle(Verifier *verifier) {
  const Region *region = &verifier->region;
  Arena *arena = &verifier->scratch;
  if (verifier->work > WORK_FOR_A_RUN) return "it would take too much work";
  for (size_t i = 0; i < region->nodes.count; i++) {
    const Node *node = region->nodes.items[i];
    if (node_verify(node, NULL, NULL))
      return arena_format(arena, "%s is not sound", LABEL(node)).data;
    if (node_is_reproducible(node)) continue;
    Effect effect = node->op->facts.effect;
    const char *why = effect == EFFECT_RANDOM              ? "is random"
                      : effect && effect != EFFECT_UNKNOWN ? "is stateful"
                                                           : "has no kernel in graft";
    return arena_format(arena, "%s %s", QUOTED(node->op->name), why).data;
  }
  for (size_t i = 0; i < region->inputs.count; i++) {
    DType dtype = value_presumed_dtype(region->inputs.items[i]);
    if (dtype_class(dtype) == DTYPE_OTHER)
      return arena_format(arena, "graft cannot sample an input of type %s", dtype_name(dtype)).data;
  }
  return NULL;
}

static Finding compare_any_shapes(Verifier *verifier) {
  static const int64_t length = 32;
  SampledInput *inputs =
      ARENA_NEW(&verifier->scratch, SampledInput, verifier->region.inputs.count + 1);
  for (size_t i = 0; inputs && i < verifier->region.inputs.count; i++)
    inputs[i] = (SampledInput){value_presumed_dtype(verifier->region.inputs.items[i]),
                               .shape = {1, &length}};
  return inputs ? compare_on(verifier, inputs) : (Finding){0};
}

static bool are_too_large(const SampledInput *inputs, size_t count) {
  double total = 0;
  for (size_t i = 0; i < count; i++) {
    double size = 1;
    for (int axis = 0; axis < inputs[i].shape.rank; axis++)
      size *= fmax(2, (double)inputs[i].shape.dims[axis]);
    total += size;
  }
  return total > LARGEST_INPUT;
}

static bool shapes_may_agree(const Region *region) {
  for (size_t i = 0; i < region->originals.count; i++)
    if (!shapes_are_compatible(value_shape(region->originals.items[i]),
                               value_shape(region->replacements.items[i])))
      return false;
  return true;
}

static Finding compare_known_shapes(Verifier *verifier) {
  const Region *region = &verifier->region;
  SampledInput *whole = region_inputs(&verifier->scratch, region),
               *shrunk = region_inputs(&verifier->scratch, region);
  if (!whole || !shrunk) return (Finding){0};
  Finding finding = unknown_because("its inputs are too large");
  if (shapes_may_agree(region) &&
      shrink_inputs(&verifier->scratch, shrunk, region->inputs.count, &region->nodes,
                    region->original_node_count) &&
      !are_too_large(shrunk, region->inputs.count))
    finding = compare_on(verifier, shrunk);
  bool is_settled = verdict_agrees(finding.verdict) ||
                    (finding.verdict == VERDICT_DIFFERENT && region_ignores_shapes(region));
  if (is_settled || are_too_large(whole, region->inputs.count)) return finding;
  return compare_on(verifier, whole);
}

// ---- Refusing

static bool fail_with(Verifier *verifier, const char *fault, Buffer *lines) {
  fail(verifier->graph->context, STATUS_FAILED,
       "the replacement %s\n%.*sNarrow the rule with `where`, or say `changes_values = true` in it "
       "if that is meant. --no-verify skips this check.",
       fault, (int)lines->size, lines->data ? lines->data : "");
  buffer_free(lines);
  return false;
}

static bool fail_refuted(Verifier *verifier, Finding *finding) {
  Buffer lines = {.context = verifier->graph->context};
  if (region_ignores_shapes(&verifier->region))
    counterexample_keep_one_element(&finding->example, verifier->region.inputs.count);
  finding_print(&lines, finding, verifier->region.inputs.items, verifier->region.inputs.count,
                "  ");
  return fail_with(verifier, finding_describe(finding), &lines);
}

// Inference can show this much where nothing can be run.
static bool check_inferred_shapes(Verifier *verifier) {
  const Region *region = &verifier->region;
  for (size_t i = 0; i < region->originals.count; i++) {
    Shape before = value_shape(region->originals.items[i]),
          after = value_shape(region->replacements.items[i]);
    if (shapes_are_compatible(before, after)) continue;
    Buffer lines = {.context = verifier->graph->context};
    buffer_append(&lines, STR("  original:    "));
    shape_print(&lines, before);
    buffer_append(&lines, STR("\n  replacement: "));
    shape_print(&lines, after);
    buffer_push(&lines, '\n');
    return fail_with(verifier, "gives another shape", &lines);
  }
  return true;
}

// ---- One firing

static Outcome unverified(const char *reason) {
  return (Outcome){VERDICT_UNKNOWN, .reason = reason};
}

static Outcome outcome_of(Verifier *verifier, const Finding *finding) {
  const char *reason = finding->verdict == VERDICT_UNKNOWN && finding->reason
                           ? arena_copy(&verifier->arena, str_from(finding->reason)).data
                           : NULL;
  return (Outcome){finding->verdict, .differs_at_specials = finding->differs_at_specials,
                   .error = finding->error, .reason = reason};
}

// NULL on failure. `is_new` tells whether it is still to be filled in.
static Outcome *find_outcome(Verifier *verifier, MapEntry *latest, bool *is_new) {
  Context *context = verifier->graph->context;
  Str key = buffer_str(&verifier->key);
  *is_new = false;
  if (failed(context)) return NULL;
  if (str_equal(latest->key, key)) return latest->pointer;
  MapEntry *entry = map_find(&verifier->outcomes, key);
  if (!entry) {
    Outcome *outcome = ARENA_NEW(&verifier->arena, Outcome, 1);
    key = arena_copy(&verifier->arena, key);
    entry = failed(context) ? NULL : map_entry(context, &verifier->outcomes, key);
    if (!entry) return NULL;
    entry->pointer = outcome;
    *is_new = true;
  }
  *latest = *entry;
  return entry->pointer;
}

// Upstream differs from one firing to the next, so what is found there is not kept.
static Outcome confirm(Verifier *verifier, const Finding *local) {
  if (verifier->work > WORK_FOR_A_RUN) return unverified("it would take too much work");
  Finding finding = compare_from_upstream(verifier);
  verifier->search_count++;
  if (finding.verdict == VERDICT_UNTRIED) finding = *local;
  if (finding.verdict == VERDICT_UNTRIED)
    finding = unknown_because("the original accepts none of the sampled inputs");
  if (finding.verdict == VERDICT_DIFFERENT) {
    if (!finding.example.inputs) finding = compare_known_shapes(verifier);
    if (!failed(verifier->graph->context) && finding.example.inputs)
      fail_refuted(verifier, &finding);
  }
  Outcome outcome = outcome_of(verifier, &finding);
  outcome.relies_on_upstream = local->verdict == VERDICT_DIFFERENT;
  return outcome;
}

static Outcome check_region(Verifier *verifier) {
  bool is_new;
  Outcome *outcome = find_outcome(verifier, &verifier->latest, &is_new);
  if (outcome && is_new) {
    Finding finding = {0};
    if (!obstacle(verifier) && region_ignores_shapes(&verifier->region))
      finding = compare_any_shapes(verifier);
    *outcome = verdict_agrees(finding.verdict) ? outcome_of(verifier, &finding)
                                               : (Outcome){.depends_on_shapes = true};
  }
  if (!outcome || !outcome->depends_on_shapes) return outcome ? *outcome : (Outcome){0};

  region_key_shapes(&verifier->key, &verifier->region);
  buffer_push(&verifier->key, '\0');
  outcome = find_outcome(verifier, &verifier->latest_with_shapes, &is_new);
  if (!outcome) return (Outcome){0};
  Finding local = {.verdict = outcome->verdict};
  if (is_new) {
    const char *reason = obstacle(verifier);
    local = reason ? unknown_because(reason) : compare_known_shapes(verifier);
    *outcome = outcome_of(verifier, &local);
  }
  if (local.verdict == VERDICT_UNKNOWN) check_inferred_shapes(verifier);
  bool is_settled = verdict_agrees(local.verdict) || local.verdict == VERDICT_UNKNOWN ||
                    failed(verifier->graph->context);
  return is_settled ? *outcome : confirm(verifier, &local);
}

static void remember(Verifier *verifier, const Rule *rule, const Outcome *outcome) {
  Outcome *all = map_get(&verifier->remarks, RAW_BYTES(rule));
  if (!all) {
    all = ARENA_NEW(&verifier->arena, Outcome, 1);
    Str key = arena_copy(&verifier->arena, RAW_BYTES(rule));
    if (!all || !key.data || !map_put(verifier->graph->context, &verifier->remarks, key, all))
      return;
  }
  if (!verdict_agrees(outcome->verdict)) {
    if (!all->reason) all->reason = outcome->reason;
    return;
  }
  all->relies_on_upstream |= outcome->relies_on_upstream;
  all->differs_at_specials |= outcome->differs_at_specials;
  all->error = fmax(all->error, outcome->error);
}

static Outcome check_pairs(Verifier *verifier, FiringStart start) {
  if (!region_gather(&verifier->region, start)) return unverified("it has too many inputs");
  verifier->key.size = 0;
  region_key(&verifier->key, &verifier->region);
  Outcome outcome = check_region(verifier);
  if (verifier->scratch.blocks) arena_free(&verifier->scratch);
  return outcome;
}

static Outcome check_own_edits(Verifier *verifier, FiringStart start) {
  Transaction copying = graph_begin(verifier->graph);
  Outcome outcome = {.verdict = VERDICT_SAME};
  if (!region_pair_own_edits(&verifier->region, verifier->graph, start))
    outcome = unverified("graft cannot follow the edits that its function makes");
  else if (verifier->region.originals.count)
    outcome = check_pairs(verifier, start);
  graph_rollback(verifier->graph, copying);
  return outcome;
}

bool verifier_check(Verifier *verifier, const Rule *rule, FiringStart start) {
  Context *context = verifier->graph->context;
  verifier->key.context = verifier->arena.context = verifier->scratch.context = context;
  Outcome outcome = rule->consult && has_own_edits(verifier->graph, start)
                        ? check_own_edits(verifier, start)
                    : verifier->region.originals.count ? check_pairs(verifier, start)
                                                       : unverified("it replaces no value");
  if (outcome.verdict != VERDICT_SAME || outcome.relies_on_upstream)
    remember(verifier, rule, &outcome);
  return verdict_agrees(outcome.verdict) && !failed(context);
}

// ---- Notes

static void add_clause(Buffer *text, size_t opening_size, const char *clause) {
  buffer_format(text, "%s%s", text->size > opening_size ? "; " : "", clause);
}

// A set of rules may run many times, as in a fixpoint.
static bool has_remarked(const Context *context, Str opening) {
  for (const Diagnostic *at = context->diagnostics; at; at = at->next)
    if (str_is(at->kind, "verification") && str_starts_with(at->text, opening)) return true;
  return false;
}

void verifier_remark(Verifier *verifier, const Rule *rule, const RuleOutcome *outcome) {
  Context *context = verifier->graph->context;
  const Outcome *all = map_get(&verifier->remarks, RAW_BYTES(rule));
  if (!all || !outcome->fired) return;
  Buffer text = {.context = context};
  buffer_format(&text, "%s: rule %s: ", rule->place.data, QUOTED(rule->name));
  size_t opening_size = text.size;
  if (all->reason)
    buffer_format(&text, "%zu of %zu firing%s not verified, as %s",
                  outcome->fired - outcome->verified, outcome->fired, plural(outcome->fired),
                  all->reason);
  if (all->error > 0 || all->differs_at_specials) {
    add_clause(&text, opening_size, "");
    closeness_print(&text, all->error, all->differs_at_specials);
  }
  if (all->relies_on_upstream)
    add_clause(&text, opening_size,
               "it holds here only because of the values that the graph upstream gives");
  if (!failed(context) && text.size > opening_size &&
      !has_remarked(context, str_take(buffer_str(&text), opening_size)))
    diagnostics_add(context, (Diagnostic){.severity = SEVERITY_NOTE,
                                          .kind = STR("verification"),
                                          .text = buffer_str(&text)});
  buffer_free(&text);
}

void verifier_free(Verifier *verifier) {
  Context *context = verifier->graph->context;
  region_free(&verifier->region, context);
  map_free(context, &verifier->outcomes);
  map_free(context, &verifier->remarks);
  if (verifier->key.context) buffer_free(&verifier->key);
  if (verifier->arena.context) arena_free(&verifier->arena);
}
