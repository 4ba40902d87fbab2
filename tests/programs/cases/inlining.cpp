// flags: -O2 -Xclang -disable-llvm-passes
// ir: O2
// Inlined calls that throw, catch, clean up, take copies and keep locals in loops.
#include <cstdio>
#include <initializer_list>

#define INLINE static inline __attribute__((always_inline))
#define APART __attribute__((noinline))

struct Noisy {
    int number;
    ~Noisy() { std::printf("drop %d\n", number); }
};

struct Large {
    long words[6];
};

APART void raise(int kind) {
    if (kind == 1) throw 1;
    if (kind == 2) throw 2.5;
    if (kind == 3) throw "three";
}

INLINE int passes(int kind) {
    raise(kind);
    return kind + 10;
}

INLINE int cleans(int kind) {
    Noisy noisy{kind};
    return passes(kind) + passes(kind - 1);
}

INLINE int catches_integers(int kind) {
    try {
        Noisy noisy{100};
        return cleans(kind);
    } catch (int thrown) {
        return -thrown;
    }
}

// It has no landing pad of its own.
APART int plain(int kind) { return catches_integers(kind); }

APART int catches_doubles(int kind) {
    int progress = 0;
    try {
        progress = 1;
        progress += catches_integers(kind);
        raise(kind - 4);
        progress += cleans(kind - 5);
    } catch (double) {
        return 1000 + progress;
    }
    return progress;
}

INLINE long spoils(Large copy, int index) {
    copy.words[index] += 5;
    return copy.words[0] + copy.words[5];
}

INLINE int counts(int limit) {
    int seen[4] = {};
    for (int step = 0; step < limit; step++) seen[step & 3]++;
    return seen[0];
}

INLINE int applies(int (*function)(int), int value) { return function(value); }
static int odd(int number);
static int even(int number) { return number == 0 || odd(number - 1); }
static int odd(int number) { return number != 0 && even(number - 1); }

int main() {
    for (int kind = 0; kind < 9; kind++) {
        for (auto function : {plain, catches_doubles}) {
            try {
                std::printf("%d gives %d\n", kind, function(kind));
            } catch (...) {
                std::printf("%d escapes\n", kind);
            }
        }
    }
    Large large = {{1, 2, 3, 4, 5, 6}};
    int (*const direct)(int) = counts;
    for (int index = 0; index < 6; index++) {
        std::printf("%ld %ld %d %d\n", spoils(large, index), large.words[index], direct(index), applies(even, index));
    }
}
