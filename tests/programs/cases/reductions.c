// Loops that clang vectorises with masks, choices and long sums, and shapes in which the code has other terms than its
// source. Each agrees with a plain version, and all are proved.
#include <stdint.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define PLAIN __attribute__((noinline, optnone))
#define BOTH(type, name, ...)                                      \
  APART type name(int n) { __VA_ARGS__ }                           \
  PLAIN static type plain_##name(int n) { __VA_ARGS__ }
#define EACH for (int i = 0; i < n; i++)

enum { COUNT = 100 };
signed char bytes[COUNT];
uint16_t halves[COUNT];
int32_t words[COUNT];
float waves[COUNT + 2], smoothed[COUNT];

BOTH(int, greatest, int most = -5; EACH most = words[i] > most ? words[i] : most; return most;)
BOTH(unsigned, least, unsigned fewest = 32; EACH fewest = halves[i] < fewest ? halves[i] : fewest; return fewest;)
BOTH(long, count_low, long count = 0; EACH count += bytes[i] < -64; return count;)
BOTH(int, count_and_any, int count = 0, any = 7; EACH if (halves[i] & 256) count++, any = 0; return count * 8 + any;)
BOTH(uint32_t, bit_set, uint32_t set = 0; EACH set |= (words[i] & 63) > 31 ? -1u : 1u << (words[i] & 63); return set;)
BOTH(uint64_t, distance, uint64_t sum = 0; EACH sum += llabs(((int64_t)(uint32_t)words[i] - halves[i]) * 512); return sum;)
BOTH(int, in_range, long low = words[0] & 15, high = words[1] & 63;
     EACH bytes[i] = i >= low && i <= high ? 0 : 15; return bytes[20] + bytes[3];)
BOTH(int, smooth, EACH smoothed[i] = waves[i] + 2 * waves[i + 1] + waves[i + 2]; return smoothed[n / 2];)

// The comparison is made after paths meet, where the source has it before.
BOTH(long, size_or_guess, long size = n ? n : -1; int unknown = size == -1; long extra = unknown && words[2] ? 500 : 0;
     return unknown && !words[2] ? -1 : size + extra;)
// A sum carries just where it is below what was added to.
BOTH(int, near_the_top, uint32_t gap = words[3] - n - 1u; return gap > -4u || halves[1] < n ? bytes[0] : halves[0];)
// The step is the same on the first two turns, though as other terms.
BOTH(int, skip_ahead, int step = n < 1 ? 1 : n > 9 ? 9 : n, tries = step << 6, at = 0;
     while (at < COUNT && bytes[at] != 7) at += step, step = tries++ >> 6; return at;)
BOTH(int, plain_then_volatile, int first = words[4]; return first + n + *(volatile int32_t *)&words[4];)

#define CHECK(name) if (name(n) != plain_##name(n)) abort()

int main(void) {
  for (int n = 0; n < COUNT; n++) {
    for (int i = 0; i < COUNT; i++) bytes[i] = rand(), halves[i] = rand(), words[i] = rand() - rand(), waves[i] = i * n;
    CHECK(greatest); CHECK(least); CHECK(count_low); CHECK(count_and_any); CHECK(bit_set); CHECK(distance);
    CHECK(in_range); CHECK(smooth); CHECK(size_or_guess); CHECK(near_the_top); CHECK(plain_then_volatile);
    CHECK(skip_ahead);
  }
}
