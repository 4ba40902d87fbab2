// Code that needs no float registers compiles with them turned off.
// flags: -mgeneral-regs-only
int printf(const char *, ...);
volatile long input = 1234567;

int main(void) {
  long digits = 0;
  for (long rest = input; rest; rest /= 10) digits += rest % 10;
  printf("%ld\n", digits);
}
