// memcpy, memmove and memset of each small constant size touch their own bytes and no others.
#include <stdlib.h>

static unsigned char bytes[600];
static volatile unsigned char filler = 0xa5;

__attribute__((noinline)) static void reset(void) {
    for (int at = 0; at < 600; at++) ((volatile unsigned char *)bytes)[at] = at % 251;
}

// `from` is where the bytes came from, or their value negated.
__attribute__((noinline)) static void check(int to, int from, int size) {
    for (int at = 0; at < 600; at++) {
        int expected = at < to || at >= to + size ? at % 251 : from <= 0 ? -from : (from + at - to) % 251;
        if (bytes[at] != expected) abort();
    }
    reset();
}

#define TEST(size) \
    __builtin_memcpy(bytes + 3, bytes + 301, size), check(3, 301, size); \
    __builtin_memmove(bytes + 7, bytes + 2, size), check(7, 2, size); \
    __builtin_memmove(bytes + 1, bytes + 4, size), check(1, 4, size); \
    __builtin_memset(bytes + 5, 0, size), check(5, 0, size); \
    __builtin_memset(bytes + 5, 0x81, size), check(5, -0x81, size); \
    __builtin_memset(bytes + 5, filler, size), check(5, -0xa5, size);

int main(void) {
    reset();
    TEST(0) TEST(1) TEST(3) TEST(5) TEST(7) TEST(11) TEST(15) TEST(16) TEST(17) TEST(25) TEST(63) TEST(127) TEST(257)
    __builtin_memcpy_inline(bytes, bytes + 300, 299), check(0, 300, 299);
    volatile int size = 77;
    TEST(size)
}
