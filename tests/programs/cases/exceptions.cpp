// Catching, cleaning up, rethrowing, filters, and calls that exceptions only pass through.
// flags: -std=c++14
// linkers: bfd lld
#include <cstdio>
#include <exception>

#define APART __attribute__((noinline))

struct Noisy {
  const char *name;
  ~Noisy() { std::printf("~%s ", name); }
};
struct Base { virtual ~Base() {} int code = 7; };
struct Derived : Base {};
namespace { struct Local {}; }

APART void raise(int kind) {
  switch (kind) {
    case 1: throw 42;
    case 2: throw Derived();
    case 3: throw Local();
    case 4: throw 2.5;
    case 5: throw "text";
  }
}

APART void uncovered_calls(int kind) {
  raise(kind == 1);
  { Noisy guard{"guard"}; raise(kind == 2 ? 2 : 0); }
  raise(kind);
}

APART void inner(int kind) {
  Noisy outer{"outer"};
  try {
    Noisy nested{"nested"};
    uncovered_calls(kind);
  } catch (double value) {
    std::printf("double %g ", value);
    throw;
  } catch (Local) {
    std::printf("local ");
  }
}

APART void filtered(int kind) throw(int, Base) { raise(kind); }

// Enough values live across the call that the unwinder must restore registers of both kinds.
APART void preserves(long a, long b, double c, double d) {
  long e = a * b, f = a - b, g = a ^ 99, h = b << 3;
  double i = c * d, j = c - d;
  try {
    inner(1);
  } catch (int) {
    std::printf("%ld %ld %ld %ld %ld %ld %g %g %g %g\n", a, b, e, f, g, h, c, d, i, j);
  }
}

int main() {
  for (volatile int kind = 0; kind < 6; kind = kind + 1) {
    try {
      inner(kind);
      std::puts("returned");
    } catch (int value) {
      std::printf("int %d\n", value);
    } catch (const Base &base) {
      std::printf("base %d\n", base.code);
    } catch (...) {
      std::puts("other");
    }
  }
  std::set_unexpected([] { throw -1; });
  for (volatile int kind = 1; kind < 5; kind = kind + 1) {
    try {
      filtered(kind);
    } catch (int value) {
      std::printf("filtered to %d\n", value);
    } catch (Base &) {
      std::puts("let through");
    }
  }
  volatile long seed = 12;
  preserves(seed, seed + 1, seed * 0.5, seed * 0.25);
}
