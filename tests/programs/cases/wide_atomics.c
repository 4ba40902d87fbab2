// Atomics of 16 bytes, and those that are aligned to less than their size.
// link: -latomic
#include <stdlib.h>

#pragma clang diagnostic ignored "-Watomic-alignment"
#define CHECK(holds) if (!(holds)) abort();

static __int128 wide;
static struct __attribute__((packed, aligned(8))) { char pad; int value; } loose;

int main(void) {
    __int128 big = (__int128)3 << 64 | ~0ull, expected = 1;
    __atomic_store_n(&wide, big, __ATOMIC_RELEASE);
    CHECK(__atomic_fetch_add(&wide, 1, __ATOMIC_SEQ_CST) == big)
    CHECK(!__atomic_compare_exchange_n(&wide, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
    CHECK(expected == big + 1)
    CHECK(__atomic_compare_exchange_n(&wide, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
    CHECK(__atomic_exchange_n(&wide, -big, __ATOMIC_ACQ_REL) == 9 && __atomic_load_n(&wide, __ATOMIC_ACQUIRE) == -big)
    __atomic_store_n(&loose.value, 6, __ATOMIC_SEQ_CST);
    CHECK(__atomic_fetch_or(&loose.value, 9, __ATOMIC_SEQ_CST) == 6)
    CHECK(__atomic_load_n(&loose.value, __ATOMIC_SEQ_CST) == 15)
}
