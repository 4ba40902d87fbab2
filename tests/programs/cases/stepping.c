// The stack can be unwound from every instruction of each kind of frame, probe loops included.
// targets: x86_64
// flags: -fstack-clash-protection -fomit-frame-pointer
// link: -Wl,-z,now
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define APART __attribute__((noinline))
#define TRAP_FLAG 0x100

APART void touch(volatile char *bytes) { bytes[0] = 1; }

APART long large(long n) {
  volatile char bytes[20000];
  touch(bytes);
  return n + bytes[0];
}

APART long variable(long n) {
  volatile char bytes[n];
  touch(bytes);
  return large(n) + n;
}

APART long in_red_zone(long n) {
  volatile char bytes[64];
  bytes[n & 63] = 3;
  return bytes[n & 63];
}

APART long several_exits(long n) {
  long sum = large(n);
  if (sum == 77) return 0;
  sum += variable(n) * in_red_zone(n);
  return sum == 5 ? large(sum) : sum + n;
}

static void *outermost;
static volatile int steps, lost;

static void *outermost_caller(void) {
  void *callers[32];
  return callers[backtrace(callers, 32) - 1];
}

static void step(int signal) {
  steps++;
  lost += outermost_caller() != outermost;
}

static void toggle_stepping(int signal, siginfo_t *info, void *context) {
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= TRAP_FLAG;
}

int main(int count, char **arguments) {
  outermost = outermost_caller();
  signal(SIGTRAP, step);
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = toggle_stepping, .sa_flags = SA_SIGINFO}, 0);
  raise(SIGUSR1);
  long result = several_exits(9000 * count);
  raise(SIGUSR1);
  printf("%ld, stepped: %d, lost: %d\n", result, steps > 100, lost);
}
