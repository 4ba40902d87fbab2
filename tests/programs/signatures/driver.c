// Runs both modules' calls, and names each argument or result that did not arrive.
#include <float.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

_Alignas(16) unsigned char noise[1 << 15];
static unsigned char original[sizeof noise];
static const char *direction;
static int calls;

void call_from_ours(void), call_from_theirs(void);

void called(void) { calls++; }

void expect(bool arrived, int signature, int position) {
  if (!arrived) printf("%s: signature %d, position %d\n", direction, signature, position);
}

void expect_bytes(const void *found, const void *wanted, int size, int signature, int position) {
  expect(memcmp(found, wanted, size) == 0, signature, position);
}

void fill(void *to, const void *from, int size) { memcpy(to, from, size); }
void clobber(void *copy, int size) { memset(copy, 0, size); }

#define TAKE(name, type, size)                                                       \
  void take_##name(va_list *list, const void *wanted, int signature, int position) { \
    type found = va_arg(*list, type);                                                \
    expect_bytes(&found, wanted, size, signature, position);                         \
  }

typedef float vector __attribute__((vector_size(16)));
TAKE(int, int, 4)
TAKE(long, long, 8)
TAKE(int128, __int128, 16)
TAKE(double, double, 8)
TAKE(long_double, long double, LDBL_MANT_DIG == 64 ? 10 : 16)
TAKE(vector, vector, 16)

int main(void) {
  unsigned state = 1;
  for (unsigned at = 0; at < sizeof noise; at++) {
    // No byte is the top of a NaN, which a trip through the x87 stack might change.
    do state = state * 1664525 + 1013904223;
    while ((state >> 24 & 0x7c) == 0x7c);
    noise[at] = original[at] = state >> 24;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  direction = "from Downright to LLVM";
  call_from_ours();
  direction = "from LLVM to Downright";
  call_from_theirs();
  if (memcmp(noise, original, sizeof noise) != 0) puts("a byval argument was not copied");
  printf("%d calls each way\n", calls / 2);
}
