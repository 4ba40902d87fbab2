// Maps the file `image`, which is linked.ll for AArch64, and calls it. The arguments say where everything lies.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BASE = 1, SIZE, HOST, SLOT, RESOLVER, CONSTRUCTOR, SUM };
#define ARGUMENT(index) strtoul(argv[index], 0, 10)

int main(int argc, char **argv) {
  int access = PROT_READ | PROT_WRITE | PROT_EXEC, kind = MAP_PRIVATE | MAP_FIXED;
  char *image = mmap((void *)ARGUMENT(BASE), ARGUMENT(SIZE), access, kind, open("image", O_RDONLY), 0);
  unsigned *host = mmap((void *)ARGUMENT(HOST), 4096, access, kind | MAP_ANONYMOUS, -1, 0);
  // The variable `far`, then a `labs` for negative numbers: neg x0, x0; ret.
  memcpy(host, (unsigned[]){1000, 0xcb0003e0, 0xd65f03c0}, 12);
  __builtin___clear_cache(host, host + 3);
  *(void **)(image + ARGUMENT(SLOT)) = ((void *(*)(void))ARGUMENT(RESOLVER))();
  ((void (*)(void))ARGUMENT(CONSTRUCTOR))();
  printf("%d\n", ((int (*)(void))ARGUMENT(SUM))());
}
