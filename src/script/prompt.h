// A Lua prompt on a document's main graph. Each entry is a step that can be undone.
#pragma once

#include "script/script.h"

typedef struct Prompt Prompt;

// `print` gets what entries print and what they give, without the last newline. Until prompt_free,
// which keeps the edits, the document may be read and saved but not edited otherwise.
Prompt *prompt_new(Script *script, Document *document, void (*print)(void *data, Str text),
                   void *data);
void prompt_free(Prompt *prompt);

// Runs an expression or statements, and tells what they changed. When the text stops in the middle
// of one, it only sets *is_incomplete.
bool prompt_evaluate(Prompt *prompt, Str text, Changes *changes, bool *is_incomplete);
// Undoes the last entry that changed the graph. Fails when there is none.
bool prompt_undo(Prompt *prompt);
// Appends the ways to finish a name such as "graph:no", one a line.
bool prompt_complete(Prompt *prompt, Str start, Buffer *out);
