// The linker drops this object's `shared<1>` with all its tables, and keeps `shared<2>`.
// flags: -g
// with: comdat.cpp
// linkers: bfd lld
// has: COMDAT group section
#include "with/comdat.h"

int main() {
  for (int kind = 0; kind < 6; kind++) {
    double first = shared<1>(kind), second = from_other(kind), third = shared<2>(kind);
    printf("%g %g %g\n", first, second, third * 1.25);
  }
  Base *volatile base = new Base;
  printf("%d %d\n", base->id(), constructed);
  delete base;
}
