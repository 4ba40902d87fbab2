// Inline assembly's constraints and modifiers.
// targets: aarch64
// flags: -march=armv8.1-a
// linkers: bfd lld
#include <stdio.h>

#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
#define TEN(text) text text text text text text text text text text
#define APART __attribute__((noinline))

typedef int Ints __attribute__((vector_size(16)));
typedef short Shorts __attribute__((vector_size(16)));
static long table[4] = {10, 20, 30, 40};

APART int tied(int a, int b) { asm("sub %w0, %w0, %w1" : "+r"(a) : "rI"(b)); return a; }
APART long early(long a, long b) { long r; asm("mov %0, #1; add %0, %0, %1; add %0, %0, %2" : "=&r"(r) : "r"(a), "r"(b)); return r; }
APART long constants(long a) {
    asm("add %0, %0, %1; sub %0, %0, %n2; and %w0, %w0, %3; orr %0, %0, %4; add %0, %0, %x5; eor %0, %0, %6"
        : "+&r"(a) : "I"(4096), "J"(-5), "K"(0xffffff0f), "L"(0x0101010101010101), "rZ"(0L), "Lr"(0x1234L));
    return a;
}
APART long moved(void) { long r, s; asm("mov %w0, %2; mov %1, %3" : "=r"(r), "=r"(s) : "M"(0xffff1234), "N"(5L << 32)); return (unsigned)r + s; }
APART long by_symbol(void) { long r; asm("adrp %0, %1; ldr %0, [%0, :lo12:%1]" : "=r"(r) : "S"(&table[2])); return r; }
APART int exclusive(int *p, int v) {
    int old, sum, failed;
    asm volatile("1: ldxr %w0, %3; add %w1, %w0, %w4; stxr %w2, %w1, %3; cbnz %w2, 1b"
                 : "=&r"(old), "=&r"(sum), "=&r"(failed), "+Q"(*p) : "r"(v) : "memory");
    return old;
}
APART int extension(int *p) { int old; asm volatile("ldadd %w2, %w0, %1" : "=r"(old), "+Q"(*p) : "r"(3)); return old; }
APART long far_local(void) {
    long many[9000];
    asm("str %1, %0" : "=m"(many[8999]) : "r"(77L));
    return many[8999];
}
APART int flags(unsigned a, unsigned b) {
    int below, other;
    asm("cmp %w2, %w3" : "=@cclo"(below), "=@ccne"(other) : "r"(a), "r"(b));
    return 10 * below + other;
}
APART long system_call(void) {
    register long number asm("x8") = 57, r asm("x0") = -1;
    asm volatile("svc #0" : "+r"(r) : "r"(number) : "memory");
    return r;
}
APART long never_allocated(long v) {
    register long a asm("x16") = v, b asm("x17"), c asm("x30") = 2;
    asm("add x17, x16, x30; add %0, %0, #1" : "+r"(a), "=r"(b) : "r"(c));
    return 100 * a + b;
}
APART long links(long a) { asm volatile("bl 1f; 1: add %0, %0, #1" : "+r"(a) : : "lr"); return a; }
APART long destroys(long a) {
    asm volatile("mov x0, #-1; mov x19, x0; mov x20, x0; mov x28, x0; fmov d8, x0; fmov d9, x0; add %0, %0, #1"
                 : "+r"(a) : : "x0", "x19", "x20", "x28", "d8", "v9");
    return a;
}
APART long survives(long a, double x) {
    long b = tied(a, 1), c = tied(a, 2);
    return destroys(a) * x + a * b * c;
}
APART double floats(double x, float y) { asm("fcvt %d1, %s1; fadd %d0, %d0, %d1" : "+w"(x), "+w"(y)); return x; }
APART int across_banks(float x, int y) { int r; asm("fmov %w0, %s2; add %w0, %w0, %w1" : "=&r"(r) : "r"(x), "w"(y)); return r; }
APART int lanes(Ints a, Shorts b) { asm("smlal %0.4s, %1.4h, %1.h[1]" : "+w"(a) : "x"(b)); return a[0] + 100 * a[3]; }
APART long literal(void) { long r; asm("ldr %0, =0x123456789abc // from a pool" : "=r"(r)); return r; }
APART int far_branch(int a) {
    if (a & 4)
        asm volatile(TEN(TEN(TEN("nop\nnop\nnop\nnop\nnop\nnop\nnop\nnop\nnop\n"))) "add %w0, %w0, #1" : "+r"(a));
    return a;
}
__attribute__((naked)) int bare(int a, int b) { asm("add w0, w0, w1, lsl #1; ret"); }

int main(void) {
    int cell = 5;
    SHOW(tied(9, 4));
    SHOW(early(20, 300));
    SHOW(constants(1000));
    SHOW(moved());
    SHOW(by_symbol());
    SHOW(exclusive(&cell, 4));
    SHOW(extension(&cell));
    SHOW(cell);
    SHOW(far_local());
    SHOW(flags(1, 2));
    SHOW(flags(2, 2));
    SHOW(flags(3, 2));
    SHOW(system_call());
    SHOW(never_allocated(4));
    SHOW(links(1));
    SHOW(survives(10, 3));
    SHOW(floats(40, 2));
    SHOW(across_banks(1, 5));
    SHOW(lanes((Ints){1, 2, 3, 4}, (Shorts){5, 6, 7, 8}));
    SHOW(literal());
    SHOW(far_branch(1) + far_branch(4));
    SHOW(bare(1, 20));
}
