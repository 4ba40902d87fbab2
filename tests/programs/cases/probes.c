// A frame larger than the stack faults in the guard, without leaping it, and can be unwound from there.
// flags: -fstack-clash-protection -fomit-frame-pointer -fasynchronous-unwind-tables
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unwind.h>

#define APART __attribute__((noinline))
enum { GUARD = 1 << 16, STACK = 1 << 16, BEYOND = 1 << 20 };

static char *guard;
static sigjmp_buf resume;
static void (*volatile overflow)(void);
static volatile int size = BEYOND / 2;

APART void touch(volatile char *bytes) { bytes[0] = 1; }

APART void fixed(void) {
  volatile char bytes[BEYOND / 2];
  touch(bytes);
}

APART void variable(void) {
  volatile char bytes[size];
  touch(bytes);
}

APART void caller(void) {
  overflow();
  puts("returned");
}

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *frame, void *found) {
  *(int *)found = _Unwind_GetRegionStart(frame) == (_Unwind_Ptr)caller;
  return *(int *)found ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static void on_fault(int signal, siginfo_t *fault, void *context) {
  int found = 0;
  _Unwind_Backtrace(find_caller, &found);
  printf("in the guard: %d, unwound: %d\n", (unsigned long)((char *)fault->si_addr - guard) < GUARD, found);
  siglongjmp(resume, 1);
}

int main(void) {
  static char signal_stack[1 << 17];
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
  guard = (char *)mmap(NULL, BEYOND + GUARD + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + BEYOND;
  mprotect(guard, GUARD, PROT_NONE);

  for (volatile int turn = 0; turn < 2; turn++) {
    static ucontext_t context;
    overflow = turn ? variable : fixed;
    if (sigsetjmp(resume, 1)) continue;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = guard + GUARD, .ss_size = STACK};
    makecontext(&context, caller, 0);
    setcontext(&context);
  }
}
