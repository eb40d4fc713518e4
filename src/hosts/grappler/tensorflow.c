#include "hosts/grappler/tensorflow.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  TfStatus *(*new_status)(void);
  void (*delete_status)(TfStatus *status);
  int (*error_code)(const TfStatus *status);
  void (*measure)(const TfItem *item, int *count, size_t *storage_size, TfStatus *status);
  void (*read)(const TfItem *item, char **names, size_t *sizes, int count, void *storage,
               size_t storage_size, TfStatus *status);
} Functions;

// Python loads TensorFlow's libraries privately, so their symbols are not global.
static void *find_symbol(const char *name) {
  static const char *const libraries[] = {"libtensorflow_cc.so.2", "libtensorflow_framework.so.2",
                                          "libtensorflow.so.2"};
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
    void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    void *symbol = dlsym(library, name);
    dlclose(library);
    if (symbol) return symbol;
  }
  return dlsym(RTLD_DEFAULT, name);
}

static bool find_function(void *pointer_address, const char *name) {
  void *symbol = find_symbol(name);
  memcpy(pointer_address, (const void *)&symbol, sizeof symbol);
  return symbol != NULL;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

// TensorFlow packs the names without NULs; this moves them apart, last first.
static void end_each_name(TfNames *list, const size_t *sizes) {
  for (size_t i = list->count; i-- > 0;) {
    list->names[i] = memmove(list->names[i] + i, list->names[i], sizes[i]);
    list->names[i][sizes[i]] = '\0';
  }
}

static TfNames *read_names(const Functions *tf, const TfItem *item, TfStatus *status) {
  int claimed = 0;
  size_t storage_size = 0;
  tf->measure(item, &claimed, &storage_size, status);
  if (tf->error_code(status) || claimed < 0) return NULL;
  size_t count = (size_t)claimed;
  TfNames *list = malloc(sizeof *list + count * (sizeof(char *) + 1) + storage_size);
  size_t *sizes = calloc(count + 1, sizeof *sizes);
  if (list && sizes)
    tf->read(item, list->names, sizes, claimed, (void *)(list->names + count), storage_size,
             status);
  if (list && sizes && !tf->error_code(status)) {
    list->count = count;
    end_each_name(list, sizes);
    qsort((void *)list->names, count, sizeof(char *), compare_names);
  } else {
    free(list);
    list = NULL;
  }
  free(sizes);
  return list;
}

static TfNames *ask_for_names(const TfItem *item, const char *measure, const char *read) {
  Functions tf;
  if (!find_function((void *)&tf.new_status, "TF_NewStatus") ||
      !find_function((void *)&tf.delete_status, "TF_DeleteStatus") ||
      !find_function((void *)&tf.error_code, "TF_GetCode") ||
      !find_function((void *)&tf.measure, measure) || !find_function((void *)&tf.read, read))
    return NULL;
  TfStatus *status = tf.new_status();
  TfNames *names = read_names(&tf, item, status);
  tf.delete_status(status);
  return names;
}

TfNames *tensorflow_preserved_nodes(const TfItem *item) {
  return ask_for_names(item, "TF_GetNodesToPreserveListSize", "TF_GetNodesToPreserveList");
}

TfNames *tensorflow_fetched_nodes(const TfItem *item) {
  TfNames *fetches = ask_for_names(item, "TF_GetFetchNodesListSize", "TF_GetFetchNodesList");
  if (!fetches) return NULL;
  for (size_t i = 0; i < fetches->count; i++)
    fetches->names[i][strcspn(fetches->names[i], ":")] = '\0'; // A fetch may name an output.
  qsort((void *)fetches->names, fetches->count, sizeof(char *), compare_names);
  return fetches;
}

bool tensorflow_names_hold(const TfNames *names, const char *name) {
  return bsearch((const void *)&name, (const void *)names->names, names->count, sizeof(char *),
                 compare_names) != NULL;
}
