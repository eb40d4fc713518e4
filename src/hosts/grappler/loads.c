#include "hosts/grappler/loads.h"

#include "graft.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>

GRAFT_API atomic_uint graft_grappler_loads;

static atomic_uint *counter_of(const char *path) {
  void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return NULL;
  atomic_uint *counter = dlsym(library, "graft_grappler_loads");
  dlclose(library);
  return counter;
}

// All copies use the counter of the one that was mapped first.
unsigned count_load(void) {
  void *program = dlopen(NULL, RTLD_LAZY);
  struct link_map *library = NULL;
  if (program) dlinfo(program, RTLD_DI_LINKMAP, (void *)&library);
  atomic_uint *counter = NULL;
  for (; library && !counter; library = library->l_next) counter = counter_of(library->l_name);
  if (program) dlclose(program);
  return atomic_fetch_add(counter ? counter : &graft_grappler_loads, 1);
}
