// Exceptions leave and cross a shared library.
// flags: -fPIC
// library: library_exceptions_user.cpp
// linkers: bfd lld
extern "C" int printf(const char *, ...);

void relay(void (*callback)()) {
  struct Guard { ~Guard() { printf("left\n"); } } guard;
  try {
    callback();
  } catch (int value) {
    throw value + 0.5;
  }
}
