// Runs cases. The input is lanes of 16 bytes: a case's number, how many lanes it takes and gives, and then those it takes.
#include <stdio.h>

typedef unsigned __int128 Lane;
extern void (*const cases[])(const Lane *, Lane *);

int main(void) {
  Lane head[3], operands[128];
  while (fread(head, sizeof head, 1, stdin) && fread(operands, sizeof(Lane), head[1], stdin) == head[1]) {
    Lane results[128] = {0};
    cases[head[0]](operands, results);
    fwrite(results, sizeof(Lane), head[2], stdout);
  }
}
