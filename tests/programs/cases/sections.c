// Named sections, constructors in order, and what survives the linker's garbage collection.
// options: --function-sections --data-sections
// link: -Wl,--gc-sections
// linkers: bfd lld
// has: .text.main
// has: .data.counter
// has: .init_array.200 INIT_ARRAY
// has: .bss.own NOBITS
#include <stdio.h>

// Nothing defines this, so the link fails unless all that refers to it is dropped.
void undefined(void);
void dropped(int kind) {
  switch (kind) {
    case 0: puts("a"); break;
    case 1: undefined(); break;
    case 2: putchar('b'); break;
    case 3: fflush(stdout); break;
    case 4: perror("c"); break;
  }
}
void (*dropped_pointer)(void) = undefined;

int counter = 1;
__attribute__((used, retain, section("plugins"))) static const int first = 11;
__attribute__((used, retain, section("plugins"))) static const int second = 31;
extern const int __start_plugins[], __stop_plugins[];
__attribute__((section(".bss.own"))) int own;
__attribute__((noinline, section("own_code"))) int placed(void) { return ++counter + own; }
extern const char __start_own_code[];

__attribute__((constructor)) static void last(void) { puts("default"); }
__attribute__((constructor(1000))) static void middle(void) { puts("1000"); }
__attribute__((constructor(200))) static void early(void) { puts("200"); }
__attribute__((destructor(200))) static void late(void) { puts("~200"); }
__attribute__((destructor)) static void soon(void) { puts("~default"); }
static void by_hand(void) { counter = 40; }
__attribute__((used, section(".init_array"))) static void (*const entry)(void) = by_hand;

int main(void) {
  int sum = 0;
  for (const int *plugin = __start_plugins; plugin != __stop_plugins; plugin++) sum += *plugin;
  const void *volatile code = placed;
  printf("%d %d %d\n", sum, placed(), code == __start_own_code);
}
