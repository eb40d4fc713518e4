// A process may load the plugin more than once, and from several files.
#pragma once

// Counts one more load, and returns how many came before it.
unsigned count_load(void);
