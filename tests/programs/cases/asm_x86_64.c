// Inline assembly's constraints and modifiers.
// targets: x86_64
// linkers: bfd lld
#include <cpuid.h>
#include <stdio.h>

#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
#define APART __attribute__((noinline))

typedef int Ints __attribute__((vector_size(16)));
static long table[4] = {10, 20, 30, 40};
static int counter;
static __thread int own = 7;

APART int tied(int a, int b) { asm("subl %1, %0" : "+r"(a) : "g"(b)); return a; }
APART int early(int a, int b) { int r; asm("movl $1, %0; addl %1, %0; addl %2, %0" : "=&r"(r) : "r"(a), "r"(b)); return r; }
APART int early_tied(int a) { int r = a; asm("addl %0, %0; addl %1, %0" : "+&r"(r) : "r"(a)); return r + a; }
APART long swapped(long a, long b) { asm("xchg %0, %1" : "+r"(a), "+r"(b)); return 10 * a + b; }
APART int parts(int a) { asm("xchgb %b0, %h0; incw %w0; incq %q0; incl %k0" : "+Q"(a)); return a; }
APART int shifted(int a, char n) { asm("shll %1, %0; shll %2, %0" : "+r"(a) : "Ic"(n), "Ic"((char)2)); return a; }
APART int either(int *p, int v) { asm("addl %1, %0" : "+r,m"(*p) : "m,r"(v)); return *p; }
APART int through(int *p) { asm("negl %0" : "+rm"(*p)); return *p; }
APART int spilled(int v) { int r; asm("movl %1, %0" : "=r"(r) : "m"((int){v + 1})); return r; }
APART long second(void) { long r; asm("movq %H1, %0" : "=r"(r) : "o"(table[1])); return r; }
APART long by_symbol(void) { long r; asm("movq %c1(%%rip), %0; addq %a2, %0" : "=&r"(r) : "i"(&table[3]), "i"(table)); return r; }
APART long by_address(long *p) { long r; asm("movq %1, %0; addq %a2, %0" : "=&r"(r) : "p"(p), "r"(p)); return r; }
APART int constants(void) { int r; asm("movl %1, %0; addl $%c2, %0; addl $%n3, %0" : "=r"(r) : "i"(-100), "n"(20), "K"(3)); return r; }
APART int exchange_add(int *p, int v) { asm volatile("lock; xaddl %0, %1" : "+r"(v), "+m"(*p) : : "memory", "cc"); return v; }
APART int flags(unsigned a, unsigned b) {
    _Bool below;
    long other;
    asm("cmpl %3, %2" : "=@ccb"(below), "=@ccnz"(other) : "r"(a), "r"(b));
    return 10 * below + other;
}
APART long high_product(unsigned long a, unsigned long b) {
    unsigned __int128 r;
    asm("mulq %2" : "=A"(r) : "a"(a), "rm"(b));
    return (r >> 64) * 1000 + (unsigned char)r;
}
APART long system_call(void) {
    register long unused asm("r10") = 5;
    long r;
    asm volatile("syscall" : "=a"(r) : "0"(3L), "D"(-1L), "r"(unused) : "rcx", "r11", "memory");
    return r;
}
APART long destroys(long a, long b) {
    long r;
    asm volatile(".irp reg, rax, rbx, rcx, rdx, rsi, rdi, r12, r13, r14, r15\n movq $-1, %%\\reg\n.endr\n leaq (%1,%2), %0"
                 : "=r"(r) : "r"(a), "r"(b) : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r12", "r13", "r14", "r15");
    return r + a;
}
APART long survives(long a) {
    long b = tied(a, 1), c = tied(a, 2), d = tied(a, 3);
    return destroys(a, b) + a * b * c * d;
}
APART long crowded(long x) {
    long a = x, b = x + 1, c = x + 2, d = x + 3, e = x + 4, f = x + 5, g = x + 6, h = x + 7, i = x + 8, j = x + 9;
    long k = x * 2, l = x * 3, m = x * 4, n = x * 5;
    asm("addq %13, %0; addq %0, %12; subq %1, %11; xchgq %2, %10"
        : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h), "+r"(i), "+r"(j), "+r"(k), "+r"(l),
          "+r"(m), "+r"(n));
    return a + 2 * b + 3 * c + d + e + f + g + h + i + j + 5 * k + 7 * l + 11 * m + n + x;
}
APART double root(double x) { asm("sqrtsd %1, %0" : "=x"(x) : "xm"(x)); return x; }
APART int across_banks(float x, int y) { int r; asm("movd %2, %0; addl %1, %0" : "=&r"(r) : "r"(x), "x"(y)); return r; }
APART int lanes(Ints a, Ints b) { asm("paddd %1, %0" : "+x"(a) : "x"(b)); return a[0] + 100 * a[3]; }
APART long double x87_root(long double x) { asm("fsqrt" : "+t"(x)); return x; }
APART long double x87_scale(long double x, double n) { asm("fscale" : "=t"(x) : "0"(x), "u"(n)); return x; }
APART double x87_log(double x, double y) { double r; asm("fyl2x" : "=t"(r) : "0"(x), "u"(y) : "st(1)"); return r; }
APART long x87_round(long double x) { long r; asm("fistpll %0" : "=m"(r) : "t"(x) : "st"); return r; }
APART int x87_two(double x) { double s, e; asm("fxtract" : "=t"(s), "=u"(e) : "0"(x)); return 100 * s + e; }
APART int x87_any(float x, float y) { asm("fsub %2, %0" : "=&t"(x) : "0"(x), "f"(y)); return x; }
static inline __attribute__((always_inline)) int count_down(int n) {
    int r = 0;
    asm(".Lagain%=: addl %1, %0 // a comment\n decl %1 # another\n jnz .Lagain%=" : "+&r"(r), "+r"(n));
    return r;
}
APART int dialects(int a) { asm("{addl $3, %0|add %0, 4}" : "+r"(a)); return a; }
APART long aligned(void) {
    long r;
    asm volatile("nop; .p2align 6; 1: leaq 1b(%%rip), %0" : "=r"(r));
    return r & 63;
}
APART int far_branch(int a) {
    if (a)
        asm volatile(".fill 300, 1, 0x90; incl %0" : "+r"(a));
    return a;
}
APART int out_of_line(int a) {
    asm("testl %0, %0; jz 1f; .subsection 1; 1: movl $9, %0; jmp 2f; .previous; 2: incl %0" : "+r"(a));
    return a;
}
APART int to_label(void) {
    void *place;
    asm("leaq %c1(%%rip), %0" : "=r"(place) : "i"(&&there));
    void *volatile places[] = {&&elsewhere, place};
    goto *places[1];
elsewhere:
    return 0;
there:
    return 1;
}
__attribute__((naked)) int bare(int a, int b) { asm("leal (%rdi,%rsi,2), %eax; ret"); }

int main(void) {
    unsigned a, b, c, d;
    int cell = 5;
    SHOW(__get_cpuid(1, &a, &b, &c, &d) && d & bit_SSE2);
    SHOW(tied(9, 4));
    SHOW(early(20, 300));
    SHOW(early_tied(5));
    SHOW(swapped(1, 2));
    SHOW(parts(0x10203));
    SHOW(shifted(3, 4));
    SHOW(either(&cell, 6));
    SHOW(through(&cell));
    SHOW(spilled(8));
    SHOW(second());
    SHOW(by_symbol());
    SHOW(by_address(&table[1]));
    SHOW(constants());
    SHOW(exchange_add(&counter, 4));
    asm("incl %0; incl %1" : "+m"(counter), "+m"(own));
    SHOW(100 * counter + own);
    SHOW(flags(1, 2));
    SHOW(flags(2, 2));
    SHOW(flags(3, 2));
    SHOW(high_product(-1, 7));
    SHOW(system_call());
    SHOW(survives(10));
    SHOW(crowded(3));
    SHOW(root(144));
    SHOW(across_banks(1, 5));
    SHOW(lanes((Ints){1, 2, 3, 4}, (Ints){5, 6, 7, 8}));
    // More turns than the x87 stack has places, so that anything left on it shows.
    long sum = 0;
    for (int i = 0; i < 10; i++)
        sum += x87_root(81) + x87_scale(3, i) + x87_log(8, 5) + x87_round(6.75) + x87_two(24) + x87_any(9, 2);
    SHOW(sum);
    SHOW(count_down(4) + count_down(10));
    SHOW(dialects(1));
    SHOW(aligned());
    SHOW(far_branch(0) + far_branch(4));
    SHOW(100 * out_of_line(0) + out_of_line(1));
    SHOW(to_label());
    SHOW(bare(1, 20));
}
