// The classes of x87 numbers, whose leading bit is spelled out, and the register that run-time dispatch reads.
// targets: x86_64
// flags: -mxsave
#include <float.h>
#include <stdlib.h>
#include <string.h>

#define BIT(bit) (__builtin_isfpclass(x, 1 << bit) << bit)

__attribute__((noinline)) static int class_of(long double x) {
    return BIT(0) | BIT(1) | BIT(2) | BIT(3) | BIT(4) | BIT(5) | BIT(6) | BIT(7) | BIT(8) | BIT(9);
}

int main(void) {
    static volatile long double numbers[] = {
        __builtin_nansl(""), __builtin_nanl(""), -__builtin_infl(), -LDBL_MIN, -LDBL_MIN + LDBL_TRUE_MIN,
        -0.0, 0.0, LDBL_TRUE_MIN, LDBL_MAX, __builtin_infl(),
    };
    for (int bit = 0; bit < 10; bit++) if (class_of(numbers[bit]) != 1 << bit) abort();
    // Every system has the x87 and SSE states enabled.
    if ((__builtin_ia32_xgetbv(0) & 3) != 3) abort();
}
