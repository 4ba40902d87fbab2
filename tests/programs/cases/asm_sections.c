// What assembly defines besides its function's code, and how it and compiled code refer to each other.
// linkers: bfd lld
// has: FUNC GLOBAL HIDDEN
// has: 000000000000002a 0 NOTYPE GLOBAL DEFAULT ABS answer
// lacks: downright
#include <stdio.h>

#ifdef __x86_64__
#define JUMP "jmp"
#define ADDRESS(symbol) "leaq " symbol "(%%rip), %0"
#else
#define JUMP "b"
#define ADDRESS(symbol) "adrp %0, " symbol "; add %0, %0, :lo12:" symbol
#endif

__attribute__((used)) static int twice(int x) { return 2 * x; }
__attribute__((used)) static int secret = 11;
int thrice(int x) { return 3 * x; }

asm(".globl forward; .hidden forward; .type forward, %function\n"
    "forward: .cfi_startproc; " JUMP " twice; .cfi_endproc; .size forward, . - forward\n"
    "only_here: " JUMP " thrice\n"
    ".globl other_name; .set other_name, thrice\n"
    ".globl answer; .set answer, 42\n"
    ".weak absent\n"
    ".comm shared, 8, 8\n"
    ".macro entry number; .pushsection entries, \"aw\"; .balign 8; .quad 1f, \\number; .popsection; 1:\n.endm\n"
    ".data; .balign 8; pointers: .quad secret, absent\n"
    ".section .rodata.str1.1, \"aMS\", %progbits, 1; greeting: .asciz \"a # b // c; .text\"\n"
    ".section .text.once, \"axG\", %progbits, once, comdat; .weak once; .balign 4; once: " JUMP " twice");

int forward(int), only_here(int), other_name(int), once(int);
#pragma GCC visibility push(hidden)
extern int *pointers[2];
extern long shared;
extern char greeting[];
extern struct { char *place; long number; } __start_entries[], __stop_entries[];
#pragma GCC visibility pop

__attribute__((noinline)) static void marked(void) {
    asm volatile("entry %c0" : : "i"(5));
    asm volatile("nop; entry %c0; .globl inside; inside: nop" : : "i"(6));
}
extern char inside[];

int main(void) {
    printf("%d %d %d %d\n", forward(1), only_here(2), other_name(3), once(4));
    printf("%d %d %ld %s\n", *pointers[0], !pointers[1], shared, greeting);
    marked();
    printf("%ld %ld %ld\n", __stop_entries - __start_entries, __start_entries[0].number, __start_entries[1].number);
    printf("%d\n", __start_entries[1].place == inside);

    const char *text;
    asm(ADDRESS("%c1") : "=r"(text) : "i"("a private string" + 2));
    puts(text);
    asm(".section .rodata; 1: .asciz \"back in the function\"\n.previous\n" ADDRESS("1b") : "=r"(text));
    puts(text);
    asm(".data; 1: .asciz \"by name\"\n.text\n" ADDRESS("1b") : "=r"(text));
    puts(text);
}
