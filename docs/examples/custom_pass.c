// Usage: custom_pass IN OUT
#include <graft.h>
#include <stdio.h>

static graft_status place(void *data, graft_graph *graph, const graft_param *params) {
  (void)data;
  char device[32];
  snprintf(device, sizeof device, "/device:GPU:%d", (int)params[0].integer);
  graft_status status = GRAFT_OK;
  for (graft_body *body = graft_graph_main(graph); body; body = graft_body_next(body)) {
    graft_node *node;
    for (size_t at = 0; status == GRAFT_OK && (node = graft_body_next_node(body, "Mul", &at));)
      status = graft_node_set_device(node, device);
  }
  return status;
}

int main(int argc, char **argv) {
  graft_engine *engine;
  if (argc != 3 || graft_engine_new(&engine, 0) != GRAFT_OK) return 2;
  graft_param_spec gpu = {.name = "gpu", .type = GRAFT_PARAM_INTEGER, .default_text = "0"};
  graft_status status =
      graft_register_pass(engine, "place", "Puts each Mul on a GPU.", &gpu, 1, place, NULL);

  graft_document *document = NULL;
  if (status == GRAFT_OK) status = graft_load(&document, engine, argv[1]);
  if (status == GRAFT_OK) status = graft_run(document, "place", (const char *[]){"gpu=1", NULL});
  if (status == GRAFT_OK) status = graft_save(document, argv[2]);
  if (status != GRAFT_OK) fprintf(stderr, "%s\n", graft_error(engine));

  graft_document_free(document);
  graft_engine_free(engine);
  return status != GRAFT_OK;
}
