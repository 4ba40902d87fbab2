// A shared library, whose symbols the program may interpose.
// flags: -fPIC -fsemantic-interposition
// library: library_user.c
// linkers: bfd lld
#include <stdio.h>

int variable = 1;
int function(void) { return 2; }
static int own(void) { return 3; }
int (*const table[])(void) = {function, own};
_Thread_local int exported_local = 4;
static _Thread_local int own_local = 5;
extern _Thread_local int users_local;

void report(int index) {
  printf("%d %d %d %d\n", variable, function(), table[index](), table[index + 1]());
  printf("%d %d %d\n", exported_local++, own_local++, users_local++);
}
