// The same with the large system extensions, which need no helper from libgcc.
// targets: aarch64
// flags: -march=armv8.1-a
// lacks: __aarch64_ldadd
#include "atomics.c"
