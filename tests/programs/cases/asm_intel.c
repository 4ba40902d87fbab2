// Intel's dialect, in which the names of variables could pass for registers and operators.
// targets: x86_64
// flags: -masm=intel
static long word[2] = {3, 4};

int main(int count, char **arguments) {
    long sum = count, local = 20;
    asm("add %0, %1; add %0, %2; {addq $1000, %0|add %0, 300}" : "+&r"(sum) : "m"(local), "i"(-5));
    asm("add %0, %1" : "+r"(sum) : "m"(word[1]));
    return sum != 320;
}
