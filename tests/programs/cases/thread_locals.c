// Each thread has its own copy, in each model of access.
// with: thread_locals.c
// linkers: bfd lld
// has: .tdata
// has: .tbss NOBITS
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

_Thread_local int filled = 5;
static _Thread_local long zeros[5000];
_Thread_local _Alignas(64) const char *text = "text";
extern _Thread_local int elsewhere;
__attribute__((tls_model("initial-exec"))) extern _Thread_local int initial;

static void *visit(void *unused) {
  const void *volatile address = &text;
  printf("%d %ld %s %d %d %d\n", filled++, zeros[4999]++, text++, elsewhere++, initial++, (int)((uintptr_t)address % 64));
  return unused;
}

int main(void) {
  visit(0);
  pthread_t thread;
  pthread_create(&thread, 0, visit, 0);
  pthread_join(thread, 0);
  visit(0);
}
