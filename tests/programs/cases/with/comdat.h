extern "C" int printf(const char *, ...);
void fail(int);

// A jump table, a literal, an exception table and a static, in a function that two objects define.
template <int N> __attribute__((noinline)) double shared(int kind) {
  static int calls;
  try {
    switch (kind) {
      case 0: return 1.25 * ++calls;
      case 1: fail(N); break;
      case 2: return printf("two ");
      case 3: return 7.5 / calls;
      case 4: fail(-N); break;
    }
  } catch (int thrown) {
    return thrown;
  }
  return 0;
}

inline int constructed = printf("constructed once\n");
struct Base { Base(); virtual ~Base() {} virtual int id() { return 1; } };
double from_other(int kind);
