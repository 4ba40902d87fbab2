inline __attribute__((noinline)) int probed(int x) { return x + 1; }
int (*first_copy)(int) = probed;
