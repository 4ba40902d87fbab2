// Branch protection, return signing, stack probes and canaries, with an exception through all of them.
// The start files are not marked for BTI, so it is enforced only in a library without them.
// library: hardened_user.c
// link: -nostartfiles
// link.aarch64: -Wl,-z,force-bti
// flags: -fPIC -fstack-protector-all -fstack-clash-protection -fno-omit-frame-pointer
// flags.x86_64: -fcf-protection=full
// flags.aarch64: -mbranch-protection=standard
// has.x86_64: x86 feature: IBT, SHSTK
// has.aarch64: aarch64 feature: BTI, PAC
// has: __stack_chk_fail
#include <alloca.h>
#include <cstdio>
#include <cstring>

#define APART __attribute__((noinline))

APART int sum(const char *bytes, int size) {
  if (size == 13) throw size;
  return bytes[0] + bytes[size - 1];
}

APART int large(int a, int b, int c, int d, int e, int size) {
  char buffer[100000];
  std::memset(buffer, a + b + c + d + e, sizeof buffer);
  return sum(buffer, size);
}

APART int dynamic(int size) {
  char *buffer = static_cast<char *>(alloca(size));
  std::memset(buffer, 4, size);
  return sum(buffer, size) + large(1, 2, 3, 4, 5, size - 1);
}

extern "C" void run() {
  int (*volatile indirect)(int) = dynamic;
  std::printf("%d\n", indirect(50000));
  try {
    indirect(14);
  } catch (int size) {
    std::printf("caught %d\n", size);
  }
}
