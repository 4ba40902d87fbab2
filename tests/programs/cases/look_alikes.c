// Code in which the machine's values are the source's only by some argument, which the validator must find.
// flags: -Xclang -disable-O0-optnone
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
typedef unsigned __int128 wide;

int rows;
volatile long seed = 3;

APART wide rotate(wide x, unsigned by) { return x << (by & 127) | x >> (-by & 127); }

APART int overflows(__int128 a, __int128 b) { return __builtin_mul_overflow(a, b, &a); }

// One comparison becomes both a mask and a flag.
APART float mean_of_positive(const float *values, int count) {
    float sum = 0;
    int positive = 0;
    for (int at = 0; at < count; at++) {
        sum = values[at] > 0 ? sum + values[at] : sum;
        positive += values[at] > 0;
    }
    return sum / positive;
}

// The size becomes a constant, and the global is known across the `memset`.
APART int sized_by_global(void) {
    rows = 4;
    char *bytes = __builtin_alloca(2 * rows);
    memset(bytes, seed, 2 * rows);
    return bytes[seed] + rows;
}

// The first call is dead, and has the second's callee.
APART size_t second_length(const char *first, const char *second) {
    size_t unused = strlen(first);
    (void)unused;
    return strlen(second);
}

// The division is exact, so the product undoes it.
struct triple { long a, b, c; };
APART long last_of_copy(struct triple *copy, struct triple *start, struct triple *end) {
    return copy[end - start].c;
}

// Only the low half of the joined value is kept.
APART int zeros(unsigned x) { return x == 0 ? sizeof x * 8 : __builtin_ctz(x); }

// Each handler gets its own copy of the jump.
APART int run(const char *code) {
    static const void *const handlers[] = {&&add, &&twice, &&stop};
    int total = 0;
add:
    total++;
    goto next;
twice:
    total *= 2;
next:
    goto *handlers[*code++ - '0'];
stop:
    return total;
}

// The C library's function is tail-called.
APART void clear(char *bytes) { memset(bytes, 0, 5000); }

// The table is indexed by a rotation.
APART int by_even(unsigned x) {
    switch (x >> 1 | x << 31) {
    case 0: return seed;
    case 1: return -seed;
    case 2: return seed * seed;
    case 4: return seed + 9;
    case 8: return seed << 4;
    default: return 0;
    }
}

int main(void) {
    static char bytes[5000] = {1};
    clear(bytes);
    if (bytes[0] || by_even(seed + 1) != 9 || by_even(seed) != 0) abort();
    struct triple triples[] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
    wide top = (wide)1 << 127;
    if (rotate(top | 1, seed) != 12 || rotate(5, 64 + seed) != (wide)40 << 64) abort();
    if (!overflows(top >> 1, 2) || overflows(top >> 1, -2) || overflows(-seed, top >> 3)) abort();
    if (mean_of_positive((float[]){1, -8, seed, 0}, 4) != 2 || sized_by_global() != 7) abort();
    if (second_length("one", "three") != 5 || last_of_copy(triples, triples + 1, triples + 2) != 6) abort();
    return zeros(0) != 32 || zeros(8 * seed) != 3 || run("01102") != 9;
}
