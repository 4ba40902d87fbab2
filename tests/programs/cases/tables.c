// Jump tables, lookup tables and the addresses of labels.
// linkers: bfd lld
#include <stdio.h>

__attribute__((noinline)) const char *name(int number) {
  switch (number) {
    case 0: return "zero";
    case 1: return "one";
    case 2: return "two";
    case 3: return "three";
    case 4: return "four";
    default: return "many";
  }
}

__attribute__((noinline)) int step(int kind, int value) {
  switch (kind) {
    case 0: return value + 3;
    case 1: return value * value;
    case 2: return value / 7;
    case 3: return value << 4;
    case 5: return ~value;
    case 6: return printf("six ");
    default: return -1;
  }
}

__attribute__((noinline)) int by_address(const char *code) {
  static const void *const labels[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto *labels[*code++];
add: value += 1; goto *labels[*code++];
twice: value *= 2; goto *labels[*code++];
stop: return value;
}

__attribute__((noinline)) int by_distance(const char *code) {
  static const int distances[] = {&&stop - &&add, &&add - &&add, &&twice - &&add};
  int value = 0;
  goto *(&&add + distances[*code++]);
add: value += 3; goto *(&&add + distances[*code++]);
twice: value *= 2; goto *(&&add + distances[*code++]);
stop: return value;
}

int main(void) {
  for (volatile int at = 0; at < 8; at++) printf("%s %d\n", name(at), step(at, 100));
  printf("%d %d\n", by_address("\1\2\1\2\2"), by_distance("\1\2\1\2\2"));
}
