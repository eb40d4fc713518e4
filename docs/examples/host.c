// Usage: host RULES.lua IN OUT
#include <graft.h>
#include <stdio.h>

static void print(void *stream, const graft_diagnostic *diagnostic) {
  fprintf(stream, "host: %s\n", diagnostic->message);
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fputs("usage: host RULES.lua IN OUT\n", stderr);
    return 2;
  }
  graft_engine *engine;
  if (graft_engine_new(&engine, 0) != GRAFT_OK) return 1;
  graft_on_diagnostic(engine, print, stderr);

  graft_document *document;
  graft_status status = graft_load(&document, engine, argv[2]);
  if (status == GRAFT_OK) status = graft_run(document, argv[1], NULL);
  if (status == GRAFT_OK) status = graft_save(document, argv[3]);
  if (status != GRAFT_OK) fprintf(stderr, "host: %s\n", graft_error(engine));

  graft_document_free(document);
  graft_engine_free(engine);
  return status != GRAFT_OK;
}
