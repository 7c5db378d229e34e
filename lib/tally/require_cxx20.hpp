#pragma once

// Every public header includes this one first. After an #error a compiler would go on, and bury the
// message under hundreds more; only a missing file stops them all.

#if __cplusplus <= 201703L
#include "tally needs C++20: compile this file with -std=c++20 or later"
#endif
