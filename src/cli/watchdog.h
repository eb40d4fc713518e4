// The engine cannot look at the clock inside one of Lua's garbage collections, and a rule file can
// make one last for hours. The command has a last resort, which the library has not.
#pragma once

// Ends the process once it has computed for well over `time_limit` seconds. 0 calls that off.
void watchdog_set(double time_limit);
