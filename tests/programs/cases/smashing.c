// An overflow of a local buffer reaches __stack_chk_fail, and a full buffer does not.
// flags: -fstack-protector-strong
#include <stdlib.h>

static volatile int overflows;

void __stack_chk_fail(void) { _Exit(!overflows); }

__attribute__((noinline)) static void write_to(volatile char *start, int size) {
    while (size--) *start++ = 'x';
}

__attribute__((noinline)) static void victim(int size) {
    char buffer[24];
    write_to(buffer, size);
}

int main(void) {
    victim(24 + overflows);
    overflows = 32;
    victim(24 + overflows);
    return 1;
}
