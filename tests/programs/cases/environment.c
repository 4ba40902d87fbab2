// Under FENV_ACCESS, arithmetic follows the rounding mode and raises its exceptions where the program has it.
// flags: -ffp-model=strict
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#define CHECK(holds) if (!(holds)) abort();
#define RAISES(exceptions, expression) \
    feclearexcept(FE_ALL_EXCEPT), (void)(expression); \
    CHECK(fetestexcept(FE_ALL_EXCEPT) == (exceptions))

static volatile unsigned long odd = (1ul << 63) + 1, none;
static volatile double quiet = NAN, two = 2;

int main(void) {
    double one = 1, three = 3;
    fesetround(FE_UPWARD);
    double above = one / three, converted = odd;
    float narrowed = above;
    CHECK(FLT_ROUNDS == 2 && rint(2.25) == 3 && converted > 0x1p63 && narrowed > above)
    fesetround(FE_DOWNWARD);
    CHECK(FLT_ROUNDS == 3 && one / three < above && !signbit((double)none) && lrint(-2.25) == -3)
    fesetround(FE_TOWARDZERO);
    CHECK(FLT_ROUNDS == 0)
    fesetround(FE_TONEAREST);
    CHECK(FLT_ROUNDS == 1)
    RAISES(FE_DIVBYZERO, one / 0.0)
    RAISES(FE_INEXACT, one / three)
    RAISES(FE_INVALID, quiet < one)
    RAISES(0, quiet == one)
    RAISES(0, two < one)
    RAISES(0, (unsigned long)two)
    CHECK((unsigned long)(two * 0x1.8p62) == 3ul << 62 && (unsigned)(two * 0x1.8p30) == 3u << 30)
}
