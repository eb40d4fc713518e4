// A large graph touches fresh memory faster than the kernel hands it out in 4 KiB pages.
#pragma once

#include <stddef.h>

// Asks for huge pages for the `size` bytes at `start`. The first `expected_use` bytes will be
// touched soon, and a second thread may fetch them ahead.
void huge_pages_ask(char *start, size_t size, size_t expected_use);
