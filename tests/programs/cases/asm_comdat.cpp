// A section that follows its function's group is dropped with it, and exceptions pass through spliced code.
// with: asm_comdat.cpp
// linkers: bfd lld
inline __attribute__((noinline)) int probed(int x) {
    asm volatile("1: nop; .pushsection .probes, \"aw?\"; .quad 1b; .popsection");
    return x + 1;
}

__attribute__((noinline)) static void raise(int x) {
    asm volatile(".p2align 5; nop");
    throw probed(x);
}

int main() {
    try {
        asm volatile(".rept 100; nop; .endr");
        raise(1);
    } catch (int x) {
        return x != 2;
    }
    return 1;
}
