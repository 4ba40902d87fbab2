// Required tail calls use no stack, even where they permute the arguments that are on it.
#include <stdio.h>

#define APART __attribute__((noinline))
#define JUMP __attribute__((musttail)) return
#define PARAMETERS long n, long a, long b, long c, long d, long e, long f, long g, long h, long i, double x

enum { DEPTH = 3000001 };

APART long odd(PARAMETERS);
long (*volatile to_odd)(PARAMETERS) = odd;

APART long even(PARAMETERS) {
  if (n == 0) return a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i + (long)x;
  JUMP to_odd(n - 1, b, c, d, e, f, g, h, i, a, x + 1);
}

APART long odd(PARAMETERS) { JUMP even(n, i, b, c, d, e, f, h, g, a + 1, x); }

APART long itself(PARAMETERS) {
  if (n == 0) return a + 10 * h + 100 * i;
  JUMP itself(n - 1, a + 1, b, c, d, e, f, g, i, h, x);
}

APART long double extended(long n, long double sum) {
  if (n == 0) return sum;
  JUMP extended(n - 1, sum + 0.25L);
}

int main(void) {
  printf("%ld\n", even(DEPTH, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0));
  printf("%ld\n", itself(DEPTH, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0));
  printf("%Lg\n", extended(DEPTH, 0));
}
