// `long double` on the x87: arithmetic, comparisons, conversions, and results on its stack.
// targets: x86_64
#include <complex.h>
#include <stdio.h>

#define APART __attribute__((noinline))

APART void compute(long double a, long double b) {
  printf("%La %La %La %La %La %La\n", a + b, a - b, a * b, a / b, -a, a < b ? a : b);
  printf("%d%d%d%d%d%d\n", a == b, a != b, a < b, a <= b, a > b, a >= b);
}

APART void from_float(long double a) {
  printf("%ld %lu %d %a %a\n", (long)-a, (unsigned long)(2 * a), (short)(a / -1e15L), (double)a, (float)a);
}

APART void from_integer(unsigned long n) {
  printf("%Lf %Lf %Lf %a %a\n", (long double)n, (long double)(long)n, (long double)(signed char)n, (double)n, (float)n);
}

APART long double complex pair(long double a) { return __builtin_complex(a, 2 * a); }

static volatile long double input = 1.25L;

int main(void) {
  compute(input, 3.1L);
  compute(input, input);
  compute(input, __builtin_nanl(""));
  from_float(input * 7e18L);
  from_float(input / 2);
  from_integer(-12345);
  from_integer(0x8000008000000401);
  from_integer(200);
  // An unused result must be popped too, or the eight registers run out.
  long double complex (*volatile opaque)(long double) = pair;
  for (int round = 0; round < 9; round++) opaque(round);
  long double complex both = opaque(input);
  printf("%Lf %Lf\n", creall(both), cimagl(both));
}
