#include "model/descriptions.h"

#include "format/model_folder.h"
#include "graph/document.h"
#include "graph/transaction.h"
#include "io/path.h"
#include "model/objects.h"
#include "model/signature.h"
#include "model/signature_truth.h"
#include "model/structure.h"

#define WARMUP_FILE "assets.extra/tf_serving_warmup_requests"

static bool has_file(Arena *arena, const Graph *graph, const char *name) {
  Str folder = graph->document->container.folder;
  return folder.size && path_exists(path_join(arena, folder.data, name));
}

// Before TensorFlow 2.5, each layer's description was in the object graph.
static bool clear_keras_objects(Tree *meta) {
  bool had_some = false;
  EACH_FIELD (object, tree_get(meta, META_GRAPH_OBJECT_GRAPH), OBJECT_GRAPH_OBJECT) {
    Tree *user = tree_get(object, OBJECT_USER);
    if (!str_starts_with(tree_string(user, USER_IDENTIFIER), STR("_tf_keras"))) continue;
    had_some |= tree_string(user, SAVED_USER_OBJECT_METADATA).size > 0;
    tree_clear(user, SAVED_USER_OBJECT_METADATA);
  }
  return had_some;
}

static size_t count_variable_objects(const Graph *graph) {
  size_t count = 0;
  Str objects = wire_get_bytes(graph->meta_graph, META_GRAPH_OBJECT_GRAPH);
  for (Str object; wire_next_bytes(&objects, OBJECT_GRAPH_OBJECT, &object);)
    count += wire_get_bytes(object, OBJECT_VARIABLE).data != NULL;
  return count;
}

// Keras builds the layers anew from their descriptions, and never looks at the functions.
static void drop_keras_layers(Arena *arena, Graph *graph, AsLoaded *loaded, Names *files) {
  Tree *meta = meta_open(arena, graph);
  bool is_in_objects = clear_keras_objects(meta),
       is_in_file = has_file(arena, graph, KERAS_METADATA);
  if ((!is_in_objects && !is_in_file) ||
      (graph_has_objects(graph) && model_computes_the_same(graph, loaded) &&
       count_variable_objects(graph) == count_variable_objects(loaded->graph)))
    return;
  if (meta_store(graph, meta) && (!is_in_file || vec_push(graph->context, files, KERAS_METADATA)))
    graph_note(graph, NULL,
               "%s is left out, as Keras would rebuild the layers as they were; load the result "
               "with tf.saved_model.load",
               is_in_file ? KERAS_METADATA : "the description for Keras");
}

static bool takes_requests_for(const Signature *signature, const Signature *former) {
  if (!signature || signature->input_count != former->input_count ||
      !str_equal(signature->method, former->method))
    return false;
  for (size_t i = 0; i < former->input_count; i++) {
    const SignatureTensor *input = &signature->inputs[i], *old = &former->inputs[i];
    if (!str_equal(input->key, old->key) || input->dtype != old->dtype ||
        !shape_takes_all_of(input->shape, old->shape))
      return false;
  }
  for (size_t i = 0; i < former->output_count; i++)
    if (!signature_tensor(signature->outputs, signature->output_count, former->outputs[i].key))
      return false;
  return true;
}

// TensorFlow Serving refuses a model when one of its warm-up requests fails.
static void drop_warmup_requests(Arena *arena, Graph *graph, AsLoaded *loaded, Names *files) {
  if (!has_file(arena, graph, WARMUP_FILE) || !as_loaded(loaded)) return;
  size_t count, former_count;
  const Signature *all = graph_signatures(arena, graph, &count);
  const Signature *former = graph_signatures(arena, loaded->graph, &former_count);
  for (; former_count; former_count--, former++) {
    if (str_equal(former->name, INIT_SIGNATURE) ||
        takes_requests_for(signature_named(all, count, former->name), former))
      continue;
    if (vec_push(graph->context, files, WARMUP_FILE))
      graph_note(graph, NULL, "%s is left out, as requests for the old signature %s would fail",
                 WARMUP_FILE, QUOTED(former->name));
    return;
  }
}

bool drop_outdated_descriptions(Graph *graph, Names *files) {
  if (!graph_is_changed(graph)) return true;
  Arena arena = {.context = graph->context};
  AsLoaded loaded = {.edited = graph};
  drop_keras_layers(&arena, graph, &loaded, files);
  drop_warmup_requests(&arena, graph, &loaded, files);
  as_loaded_free(&loaded);
  arena_free(&arena);
  return !failed(graph->context);
}
