#include <stddef.h>

unsigned sum(const unsigned char *bytes, size_t count) {
    unsigned total = 0;
    while (count--) total += *bytes++;
    return total;
}
