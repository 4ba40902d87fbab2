extern "C" int printf(const char *, ...);
void relay(void (*)());

int main() {
  try {
    relay([] { throw 3; });
  } catch (double value) {
    printf("%g\n", value);
  }
}
