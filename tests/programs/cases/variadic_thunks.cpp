// The thunk of a variadic virtual function passes on the arguments in registers and those on the stack.
#include <cstdarg>
#include <cstdio>

struct Large { long words[4]; };
struct First {
    long filler = 1;
    virtual void other() {}
};
struct Printer {
    virtual int print(const char *format, ...) = 0;
    virtual Large sum(double, Large, long, long, long, long, long, long, long, int count, ...) = 0;
};
template <class Base> struct Both : First, Base {
    int number = 7;
    int print(const char *format, ...) override {
        va_list list;
        va_start(list, format);
        int length = std::vprintf(format, list);
        va_end(list);
        return length + number;
    }
    Large sum(double scale, Large large, long, long, long, long, long, long, long last, int count, ...) override {
        va_list list;
        va_start(list, count);
        for (int i = 0; i < count; i++) large.words[i] += va_arg(list, long) + scale * va_arg(list, double);
        va_end(list);
        large.words[3] += last * number;
        return large;
    }
};
struct Shared : virtual Printer { long filler = 2; virtual void first() {} };

static void use(Printer *volatile printer) {
    int length = printer->print("%d %d %d %d %d %d %d %d %g %g %g %g %g %g %g %g %g %Lg\n", 1, 2, 3, 4, 5, 6, 7, 8, .1,
                                .2, .3, .4, .5, .6, .7, .8, .9, 1.5L);
    Large large = printer->sum(2, {{1, 2, 3, 4}}, 0, 0, 0, 0, 0, 0, 100, 2, 10L, 1.5, 20L, 2.5);
    printer->print("%d %ld %ld %ld %ld\n", length, large.words[0], large.words[1], large.words[2], large.words[3]);
}

int main() {
    Both<Printer> direct;
    Both<Shared> shared;
    use(&direct);
    use(&shared);
}
