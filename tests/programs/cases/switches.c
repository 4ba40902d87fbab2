// Each kind of switch agrees with a search through its cases.
#include <stdint.h>
#include <stdlib.h>

#define DENSE(X) X(-3, 1) X(-2, 2) X(-1, 3) X(0, 4) X(1, 5) X(2, 6) X(4, 7) X(5, 8) X(6, 9) X(7, 10) X(9, 11)
#define BITS(X) X(9, 1) X(10, 1) X(13, 1) X(32, 1) X(40, 2) X(42, 2) X(44, 2) X(63, 2)
#define SPARSE(X) X(-128, 1) X(-77, 2) X(0, 3) X(60, 4) X(61, 4) X(127, 5)
#define MIXED(X) DENSE(X) X(1000, 12) X(1002, 12) X(1004, 12) X(1006, 12) X(INT32_MAX, 13) X(INT32_MIN, 14)
#define HUGE(X) MIXED(X) X(INT64_MAX, 15) X(INT64_MIN, 16) X(1LL << 32, 17)
#define WIDE(X) HUGE(X) X((__int128)1 << 64, 18) X((__int128)5 << 100, 19)

static volatile int seen[20];

#define CASE(key, number) case key: seen[number]++; return number;
#define SEARCH(key, number) x == key ? number:
#define PROBE(key, number) for (int step = -2; step <= 2; step++) check((unsigned __int128)(key) + step);
#define TEST(name, type, CASES) \
    __attribute__((noinline)) static int name(type x) { switch (x) { CASES(CASE) } return 0; } \
    static void check_##name(type value) { volatile type x = value; if (name(x) != (CASES(SEARCH) 0)) abort(); }

TEST(dense, int8_t, DENSE)
TEST(bits, uint8_t, BITS)
TEST(sparse, int8_t, SPARSE)
TEST(mixed, int32_t, MIXED)
TEST(huge, int64_t, HUGE)
TEST(wide, __int128, WIDE)

__attribute__((noinline)) static void check(__int128 x) {
    check_dense(x), check_bits(x), check_sparse(x), check_mixed(x), check_huge(x), check_wide(x);
}

int main(void) {
    for (int x = -300; x < 300; x++) check(x);
    WIDE(PROBE)
}
