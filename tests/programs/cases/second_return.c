// Values that only the second return of setjmp needs keep their places, however many others the first path holds.
#include <setjmp.h>
#include <stdio.h>

static jmp_buf again;
static volatile long source = 3;
static volatile double scale = 0.5;

#define EIGHT(each, p) each(p##0) each(p##1) each(p##2) each(p##3) each(p##4) each(p##5) each(p##6) each(p##7)
#define MANY(each, p) EIGHT(each, p##a) EIGHT(each, p##b) EIGHT(each, p##c)
#define DEFINE(name) long name = source++;
#define MIX(name) sum = sum * 3 + name;

__attribute__((noinline)) static void jump_if(int wanted) {
  if (wanted) longjmp(again, 5);
}

int main(void) {
  MANY(DEFINE, early)
  double half = scale;
  long sum = 0;
  int how = setjmp(again);
  if (how) {
    MANY(MIX, early)
    printf("%d %ld %g\n", how, sum, half);
    return 0;
  }
  MANY(DEFINE, late)
  jump_if(source < 0);
  jump_if(source > 0);
  MANY(MIX, late)
  return (int)sum;
}
