// Frames around each limit of an immediate, with arguments above them and an unwinder passing through.
// flags: -fomit-frame-pointer -fasynchronous-unwind-tables
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>

#define APART __attribute__((noinline))

APART int depth(void) {
  void *frames[32];
  return backtrace(frames, 32);
}

APART void touch(volatile char *bytes, long size) { bytes[0] = 1, bytes[size - 1] = 2; }

#define FRAME(size)                                                                                              \
  APART long frame##size(long a, long b, long c, long d, long e, long f, long g, long h, long i, char j, double k) { \
    volatile char bytes[size];                                                                                   \
    volatile int word = 3;                                                                                       \
    touch(bytes, size);                                                                                          \
    bytes[size / 2 + 1] = j;                                                                                     \
    return depth() * 1000 + a + b + c + d + e + f + g + h + i + bytes[size / 2 + 1] + bytes[size - 1] + word + k; \
  }
FRAME(100) FRAME(4096) FRAME(9000) FRAME(70001) FRAME(20000000)

#define CALL(size) frame##size(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 2.0)

APART long leaf(int index) {
  volatile long words[5000];
  words[index] = index, words[4999] = 4;
  return words[index] + words[4999];
}

APART long growing(int size) {
  volatile int words[300];
  long sum = 0;
  words[0] = size;
  for (int more = 0; more < 3; more++) {
    volatile char bytes[size + more];
    touch(bytes, size + more);
    sum += CALL(100) % 1000 + bytes[size + more - 1];
  }
  return sum + words[0];
}

void *run(void *unused) {
  long below = (depth() + 1) * 1000;
  printf("%ld %ld %ld ", CALL(100) - below, CALL(4096) - below, CALL(9000) - below);
  printf("%ld %ld\n", CALL(70001) - below, CALL(20000000) - below);
  printf("%ld %ld %ld\n", leaf(7), growing(1), growing(50000));
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 << 20);
  return pthread_create(&thread, &attributes, run, NULL) || pthread_join(thread, NULL);
}
