// A signature's function and the tf.function that it was made from differ only in the order of
// their arguments and results: one forwards to the other.
#pragma once

#include "model/python_callables.h"

// Whether `trace`, a function of the graph as it was loaded, was the signature in that sense.
bool trace_was_signature(Tree *meta, const Body *trace, const SignatureHistory *signature);
// Adds a function that takes and gives what `trace` did, by calling the signature's new function,
// and describes it in the object graph. NULL, with no error, when the ends no longer fit.
Body *forwarder_make(Graph *graph, Tree *meta, const Body *trace,
                     const SignatureHistory *signature);
