// Empty assembly that hides values from the optimiser, as benchmarks and GCC's tests write it.
#include <cstdio>

template <class T> void keep(const T &value) { asm volatile("" : : "r,m"(value) : "memory"); }
template <class T> void change(T &value) { asm volatile("" : "+r,m"(value) : : "memory"); }
template <class T> void change_anywhere(T &value) { asm volatile("" : "+m,r"(value) : : "memory"); }

template <class T> T hidden(T value) {
    // For AArch64, LLVM itself takes nothing larger under these constraints.
#ifndef __x86_64__
    if constexpr (sizeof value <= 8)
#endif
    {
        keep(value);
        change(value);
        change_anywhere(value);
        asm volatile("" : : "X"(value));
    }
    asm volatile("" : "+m"(value));
    asm volatile("" : : "g"(&value), "i"(3));
    return value;
}

template <class T> T copied(T value) {
    T copy;
    asm("" : "=r"(copy) : "0"(value));
    asm("" : "+g"(copy));
    return copy;
}

struct Pair { short a, b; };
struct Large { long members[9]; };

int main() {
    std::printf("%d %d %d %ld %s\n", hidden(true), hidden('a'), hidden(-3), hidden(1L << 40), hidden(+"text"));
    std::printf("%g %g %d %ld\n", hidden(1.5f), hidden(2.5), hidden(Pair{1, 2}).b, hidden(Large{{1, 2, 3}}).members[2]);
    std::printf("%d %d %g %g %d\n", copied(true), copied<short>(-7), copied(1.5f), copied(2.5), copied(Pair{3, 4}).b);
    std::printf("%ld\n", long(hidden(__int128(5) << 64) >> 64));
    long wide;
    asm("" : "=r"(wide) : "0"(9));
    std::printf("%d\n", int(wide));
}
