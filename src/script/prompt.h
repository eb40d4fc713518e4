// A Lua prompt on a document's first graph. Each entry is a step that can be undone.
#pragma once

#include "script/script.h"

typedef struct Prompt Prompt;

// Until prompt_free, which keeps its edits, the document may be read and saved but not run on.
Prompt *prompt_new(Script *script, Document *document);
void prompt_free(Prompt *prompt);

// Runs an expression or statements, and appends what they give and what they changed to `out`.
// When the text stops in the middle of one, it only sets *is_incomplete.
bool prompt_evaluate(Prompt *prompt, Str text, Buffer *out, bool *is_incomplete);
// Undoes the last entry that changed the graph. Fails when there is none.
bool prompt_undo(Prompt *prompt);
// Appends the ways to finish a name such as "graph:no", one a line.
bool prompt_complete(Prompt *prompt, Str start, Buffer *out);
