// The same with the instructions of SSSE3 and SSE4.
// targets: x86_64
// flags: -fwrapv -march=x86-64-v2
#include "vectors.c"
