// Weak and common symbols, visibility, aliases and ifuncs.
// flags: -fcommon
// with: linkage.c
// linkers: bfd lld
// has: OBJECT GLOBAL DEFAULT COM tentative
// has: FUNC GLOBAL HIDDEN
// has: OBJECT GLOBAL PROTECTED
// has: IFUNC GLOBAL DEFAULT
// has: NOTYPE WEAK DEFAULT UND absent
#include <stdio.h>

int tentative, filled_elsewhere;
__attribute__((weak)) int overridden = 1, kept = 2;
__attribute__((weak)) int replaced(void) { return 1; }
extern int absent __attribute__((weak));
extern void absent_function(void) __attribute__((weak));
int *absent_pointer = &absent;
__attribute__((visibility("hidden"))) int hidden(void) { return 3; }
__attribute__((visibility("hidden"))) extern int hidden_elsewhere;
__attribute__((visibility("protected"))) int guarded = 4;
int from_outside(void);

static int original(int value) { return value + 10; }
int other_name(int) __attribute__((alias("original")));
extern int guarded_too __attribute__((weak, alias("guarded")));

static void *choose(void) { return original; }
int chosen(int) __attribute__((ifunc("choose")));
static int chosen_locally(int) __attribute__((ifunc("choose")));
int (*volatile chosen_pointer)(int) = chosen;

int main(void) {
  tentative = 5;
  printf("%d %d %d %d %d\n", filled_elsewhere, overridden, kept, replaced(), from_outside());
  if (absent_function) absent_function();
  printf("%d %d %d\n", &absent == 0, absent_pointer == 0, hidden_elsewhere);
  printf("%d %d %d %d %d\n", other_name(1), guarded_too, chosen(2), chosen_locally(3), chosen_pointer(4));
}
