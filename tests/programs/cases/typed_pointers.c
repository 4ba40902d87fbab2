// IR from clang 14, with typed pointers and the older debug information and protection flags.
// compiler: clang-14
// flags: -gdwarf-4
// flags.aarch64: -mbranch-protection=standard
// has.aarch64: aarch64 feature: BTI, PAC
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct node { struct node *next; const char *name; double weight; };
static struct node last = {0, "last", 0.5}, first = {&last, "first", 2};
char *inside = (char *)&first.weight;

static int compare(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }
__attribute__((constructor)) static void start(void) { last.weight *= 3; }

static double sum(int count, ...) {
  va_list list;
  va_start(list, count);
  double total = 0;
  while (count--) total += va_arg(list, double);
  va_end(list);
  return total;
}

int main(void) {
  int numbers[] = {5, 3, 9, 1};
  qsort(numbers, 4, sizeof *numbers, compare);
  for (struct node *node = &first; node; node = node->next) printf("%s %g\n", node->name, node->weight);
  printf("%d %d %g\n", numbers[0], numbers[3], sum(2, *(double *)inside, 0.25));
}
