// Needs libc, libm and libstdc++, an exception table, and each kind of clean-up.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

struct Parting {
  const char *words;
  ~Parting() { std::puts(words); }
};

static Parting lasting{(std::puts("made"), "destroyed")};

__attribute__((noinline)) static void fail(const char *why) {
  Parting local{"unwound"};
  throw std::runtime_error(why);
}

int main(int argc, char **argv) {
  std::atexit([] { std::puts("at exit"); });
  try {
    fail(argv[2]);
  } catch (const std::exception &error) {
    std::printf("caught %s %.3f\n", error.what(), std::exp(std::atof(argv[1])));
  }
  return argc;
}
