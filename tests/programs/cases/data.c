// Variables of many types, in the sections that they belong in.
// linkers: bfd lld
// has: .rodata.str1.1
// has: .data.rel.ro
// has: .bss NOBITS
// has: .note.GNU-stack
// lacks: never_used
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

extern int never_used;

struct mixed { char tag; short low; long long wide; float single; double twice; };
struct __attribute__((packed)) packed { char tag; int *pointer; short after; };
struct fields { unsigned a : 3, b : 11; int c : 7; };

int numbers[5] = {1, -2, 3};
long zeros[100000];
struct mixed mixed = {'m', -300, 1LL << 40, 1.5f, -0.0};
struct packed packed = {'p', &numbers[2], 77};
struct fields fields = {5, 1234, -9};
__int128 wide = (__int128)0x1122334455667788 << 64 | 0x99;
long double extended = 2.5L;
_Alignas(4096) char aligned[3] = "ab";
union { char small; long large; } partial = {7};
char *end = (char *)(numbers + 5) - 1;
uintptr_t as_number = (uintptr_t)&mixed + 8;
const char *const names[] = {"zero", "one", "none" + 1, ""};
const char embedded[] = "a\0b";
const wchar_t *wide_text = L"w\x100z";
int (*const printers[])(const char *) = {puts};
struct ring { const struct ring *next; int value; };
const struct ring ring[2] = {{&ring[1], 10}, {&ring[0], 20}};

int main(void) {
  printf("%d %d %d %ld\n", numbers[0], numbers[1], numbers[4], zeros[99999]);
  printf("%c %d %lld %g %g\n", mixed.tag, mixed.low, mixed.wide, mixed.single, mixed.twice);
  printf("%c %d %d\n", packed.tag, *packed.pointer, packed.after);
  printf("%d %d %d\n", fields.a, fields.b, fields.c);
  printf("%lx %lx %Lg\n", (long)(wide >> 64), (long)wide, extended);
  char *volatile address = aligned;
  printf("%d %s %d\n", (int)((uintptr_t)address % 4096), aligned, partial.small);
  printf("%d %d\n", (int)(end - (char *)numbers), (int)(as_number - (uintptr_t)&mixed));
  for (volatile int at = 0; at < 4; at++) printf("[%s]", names[at]);
  volatile int zero = 0;
  printf(" %c %x %d\n", embedded[zero + 2], wide_text[1], ring[zero].next->next->next->value);
  printers[zero]("through a table");
}
