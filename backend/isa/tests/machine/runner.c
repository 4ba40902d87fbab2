/* Reads a batch of records, runs each one's instruction in its state, and writes the records back as they ended.
 *
 * Traps surround each instruction. The signal handler saves the state that the last case left in the signal's
 * context, then puts the next case there and returns into it, so no register is touched between the two. */

#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>

typedef unsigned __int128 word;

struct state {
    word general[32], vector[32], x87[8];
    unsigned char memory[MEMORY_BYTES];
    word flags, x87_depth, stopped_at;
};

struct record {
    unsigned char code[CODE_BYTES];
    struct state state;
};

#if defined(__x86_64__)

#define PC(context) ((context)->gregs[REG_RIP])
enum { FLAGS = 0x8c5 };
static const int GENERAL[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

static void load(mcontext_t *context, const struct state *state) {
    fpregset_t floats = context->fpregs;
    for (int i = 0; i < 16; i++) context->gregs[GENERAL[i]] = state->general[i];
    context->gregs[REG_EFL] = (context->gregs[REG_EFL] & ~FLAGS) | state->flags;
    memcpy(floats->_xmm, state->vector, sizeof floats->_xmm);
    memcpy(floats->_st, state->x87, sizeof floats->_st);
    floats->cwd = 0x37f;
    floats->swd = (8 - state->x87_depth) % 8 << 11;
    floats->ftw = 0xff00 >> state->x87_depth & 0xff;
}

static void save(mcontext_t *context, struct state *state) {
    fpregset_t floats = context->fpregs;
    for (int i = 0; i < 16; i++) state->general[i] = (unsigned long)context->gregs[GENERAL[i]];
    state->flags = context->gregs[REG_EFL] & FLAGS;
    memcpy(state->vector, floats->_xmm, sizeof floats->_xmm);
    state->x87_depth = __builtin_popcount(floats->ftw);
    memset(state->x87, 0, sizeof state->x87);
    for (unsigned i = 0; i < state->x87_depth; i++) memcpy(&state->x87[i], &floats->_st[i], 10);
}

#else

#define PC(context) ((context)->pc)
#define FLAGS 0xf0000000UL

static void load(mcontext_t *context, const struct state *state) {
    for (int i = 0; i < 31; i++) context->regs[i] = state->general[i];
    context->sp = state->general[31];
    context->pstate = (context->pstate & ~FLAGS) | state->flags;
    memcpy(((struct fpsimd_context *)context->__reserved)->vregs, state->vector, sizeof state->vector);
}

static void save(mcontext_t *context, struct state *state) {
    for (int i = 0; i < 31; i++) state->general[i] = context->regs[i];
    state->general[31] = context->sp;
    state->flags = context->pstate & FLAGS;
    memcpy(state->vector, ((struct fpsimd_context *)context->__reserved)->vregs, sizeof state->vector);
}

#endif

static struct record *records;
static size_t count, next;

static void step(int signal, siginfo_t *info, void *user) {
    mcontext_t *context = &((ucontext_t *)user)->uc_mcontext;
    if (next > 0) {
        struct state *last = &records[next - 1].state;
        save(context, last);
        memcpy(last->memory, (void *)MEMORY, MEMORY_BYTES);
        last->stopped_at = PC(context) - (CODE + (next - 1) * CODE_BYTES);
    }
    if (next == count) exit(fwrite(records, sizeof *records, count, stdout) != count);
    load(context, &records[next].state);
    memcpy((void *)MEMORY, records[next].state.memory, MEMORY_BYTES);
    PC(context) = CODE + next++ * CODE_BYTES;
}

static char *map(unsigned long address, size_t size, int protection) {
    char *mapped = mmap((void *)address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped != (char *)address) abort();
    return mapped;
}

int main(void) {
    enum { PAGE = 1 << 16 };
    map(MEMORY + MEMORY_BYTES - PAGE, PAGE, PROT_READ | PROT_WRITE);
    map(MEMORY + MEMORY_BYTES, PAGE, PROT_NONE);

    struct stat input;
    fstat(0, &input);
    count = input.st_size / sizeof *records;
    char *code = map(CODE, count * CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
    records = malloc(input.st_size);
    if (fread(records, sizeof *records, count, stdin) != count) abort();
    for (size_t i = 0; i < count; i++) memcpy(code + i * CODE_BYTES, records[i].code, CODE_BYTES);
    __builtin___clear_cache(code, code + count * CODE_BYTES);

    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int signals[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    __builtin_trap();
}
