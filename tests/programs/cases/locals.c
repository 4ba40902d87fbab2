// Over-aligned and dynamic locals, and the addresses of frames.
// flags.aarch64: -mbranch-protection=pac-ret
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static void fill(void *start, size_t size, size_t align, int byte) {
    volatile uintptr_t address = (uintptr_t)start;
    if (address % align) abort();
    memset(start, byte, size);
}

__attribute__((noinline)) static void holds(const volatile char *start, size_t size, int byte) {
    while (size--) if (*start++ != byte) abort();
}

__attribute__((noinline)) static void aligned(int count) {
    _Alignas(64) char first[70];
    _Alignas(4096) char second[3];
    char *third = __builtin_alloca_with_align(count, 256 * 8);
    fill(first, 70, 64, 1), fill(second, 3, 4096, 2), fill(third, count, 256, 3);
    // Without giving the stack back, this loop would overflow it.
    for (int round = 0; round < 300; round++) {
        _Alignas(32) int fourth[count + 20000];
        fill(fourth, sizeof fourth, 32, 4);
    }
    holds(first, 70, 1), holds(second, 3, 2), holds(third, count, 3);
}

static void *volatile frame, *volatile returns_to;

__attribute__((noinline)) static void inner(void) {
    if (__builtin_frame_address(1) != frame || __builtin_return_address(1) != returns_to) abort();
}

__attribute__((noinline)) static void outer(void) {
    frame = __builtin_frame_address(0), returns_to = __builtin_return_address(0);
#ifdef __x86_64__
    if (__builtin_dwarf_cfa() != (char *)frame + 16) abort();
#endif
    inner();
    frame = 0;
}

int main(void) {
    for (volatile int count = 1; count < 40; count += 19) aligned(count);
    outer();
}
