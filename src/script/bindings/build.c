// :add and :insert_after, which build nodes outside a rule's replacement.
#include "graph/replace.h"
#include "script/rules/term.h"

// The stack of both methods starts with the graph or body.
static TemplateSite check_site(lua_State *L, const Node *beside) {
  TemplateSite site = {.beside = beside};
  site.graph = check_receiver(L, &site.body);
  if (beside) check_belongs(L, beside, site.graph, site.body);
  site.scratch = &push_scratch(L)->arena;
  return site;
}

// Inside a rule's function, nodes go beside the match's root, and may use its captures.
static void join_current_match(lua_State *L, TemplateSite *site) {
  const Matcher *match = *current_match(L);
  const Node *root = match ? match->nodes[0].node : NULL;
  if (!root || root->body->graph != site->graph || (site->body && site->body != root->body)) return;
  site->match = match;
}

static void read_one(lua_State *L, int index, TemplateSite *site, Template *template) {
  join_current_match(L, site);
  read_template(L, index, site->scratch, site->graph, site->match ? site->match->query : NULL,
                template);
  if (!site->match || site->beside) return;
  const Node *root = site->match->nodes[0].node;
  const Body *body = site->body ? site->body : template_body(template);
  if (!body || body == root->body) site->beside = root;
}

static Value build_one(const Template *template, TemplateSite site) {
  ValueList results = {0};
  Value result = template_build(template, site, &results) ? results.items[0] : (Value){0};
  vec_free(site.graph->context, &results);
  return result;
}

static void push_built(lua_State *L, const Template *template, Value built) {
  if (template->results[0].port == PORT_UNSPECIFIED)
    push_node(L, built.node);
  else
    push_value(L, built);
}

static void check_new_node(lua_State *L, int index, TemplateSite *site, Template *template) {
  bool is_term = test_term(L, index) || (!is_table(L, index) && is_bare_constant(L, index));
  if (is_term) read_one(L, index, site, template);
  if (!is_term ||
      (template->results[0].kind != OPERAND_BUILT && template->results[0].kind != OPERAND_LITERAL))
    raise_expected(L, index, "a node to build, such as op.Neg { x }");
}

static int add(lua_State *L) {
  lua_settop(L, 3);
  TemplateSite site = check_site(L, lua_isnil(L, 3) ? NULL : check_node(L, 3));
  Template template;
  check_new_node(L, 2, &site, &template);
  Value built;
  EDIT(L, site.graph, built = build_one(&template, site));
  push_built(L, &template, built);
  return 1;
}

static int insert_after(lua_State *L) {
  lua_settop(L, 3);
  Value old = check_value(L, 2);
  TemplateSite site = check_site(L, old.node);
  site.replaced = old;
  Value inserted = test_value(L, 3);
  if (inserted.node) {
    check_belongs(L, inserted.node, site.graph, old.node->body);
    EDIT(L, site.graph, value_insert_after(site.graph, old, inserted, UINT32_MAX));
    lua_pushvalue(L, 3);
    return 1;
  }
  Template template;
  check_new_node(L, 3, &site, &template);
  uint32_t first_new = site.graph->node_count;
  Transaction edit = edit_begin(L, site.graph);
  inserted = build_one(&template, site);
  value_insert_after(site.graph, old, inserted, first_new);
  edit_end(L, site.graph, edit);
  push_built(L, &template, inserted);
  return 1;
}

BINDINGS(build) {
  static const luaL_Reg methods[] = {{"add", add}, {"insert_after", insert_after}, {0}};
  add_methods(L, &graph_class, methods);
  add_methods(L, &body_class, methods);
}
