// Operations on vectors of many shapes agree with the same operations on each of their lanes.
// flags: -fwrapv
#include <stdint.h>
#include <stdlib.h>

static uint64_t state = 1;

static int64_t next(void) {
    static const int64_t edges[] = {0, 1, -1, 127, -128, 32767, INT32_MIN, INT64_MIN};
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 62 ? (int64_t)state >> (state >> 56 & 63) : edges[state >> 50 & 7];
}

// The expected lanes are read through `volatile`, so that they are computed one at a time.
#define LANE(vector, i) (((volatile __typeof__(vector[0]) *)&vector)[i])
#define CHECK(count, vector, lane)                                                                                     \
    do {                                                                                                               \
        __auto_type result = vector;                                                                                   \
        for (int i = 0; i < count; i++)                                                                                \
            if (LANE(result, i) != (__typeof__(result[0]))(lane)) abort();                                             \
    } while (0)
#define SAME(count, op) CHECK(count, a op b, LANE(a, i) op LANE(b, i))
#define TEST(count, op) CHECK(count, a op b, -(LANE(a, i) op LANE(b, i)))
#define CONVERT(count, type)                                                                                           \
    CHECK(count, __builtin_convertvector(a, type __attribute__((ext_vector_type(count)))), LANE(a, i))

#define COMMON(count)                                                                                                  \
    TEST(count, ==); TEST(count, !=); TEST(count, <); TEST(count, >=);                                                 \
    CHECK(count, __builtin_elementwise_max(a, b), LANE(a, i) > LANE(b, i) ? LANE(a, i) : LANE(b, i));                  \
    CONVERT(count, int8_t); CONVERT(count, int16_t); CONVERT(count, int32_t); CONVERT(count, int64_t);                 \
    CONVERT(count, float); CONVERT(count, double);                                                                     \
    CHECK(2, __builtin_shufflevector(a, b, count - 1, count), i ? LANE(b, 0) : LANE(a, count - 1));                    \
    CHECK(4, __builtin_shufflevector(a, b, 0, count, 1, count + 1), i & 1 ? LANE(b, i / 2) : LANE(a, i / 2))

#define INTEGERS(type, count)                                                                                          \
    __attribute__((noinline)) static void type##count(void) {                                                          \
        type __attribute__((ext_vector_type(count))) a, b;                                                             \
        for (int i = 0; i < count; i++) LANE(a, i) = next(), LANE(b, i) = next();                                      \
        type by = next() & (8 * sizeof(type) - 1), total = 0;                                                          \
        SAME(count, +); SAME(count, -); SAME(count, &); SAME(count, ^);                                                \
        CHECK(count, a * b, (uint64_t)LANE(a, i) * LANE(b, i));                                                        \
        CHECK(count, a << 3, (uint64_t)LANE(a, i) << 3);                                                               \
        CHECK(count, a >> 5, LANE(a, i) >> 5);                                                                         \
        CHECK(count, a >> by, LANE(a, i) >> by);                                                                       \
        CHECK(count, a / 10, LANE(a, i) / 10);                                                                         \
        CHECK(count, a % 7, LANE(a, i) % 7);                                                                           \
        COMMON(count);                                                                                                 \
        for (int i = 0; i < count; i++) total += LANE(a, i);                                                           \
        if (__builtin_reduce_add(a) != total) abort();                                                                 \
    }

#define FLOATS(type, count)                                                                                            \
    __attribute__((noinline)) static void type##count(void) {                                                          \
        type __attribute__((ext_vector_type(count))) a, b;                                                             \
        for (int i = 0; i < count; i++) LANE(a, i) = (int8_t)next() / 3.0, LANE(b, i) = (int8_t)next() | 1;            \
        SAME(count, +); SAME(count, -); SAME(count, *); SAME(count, /);                                                \
        COMMON(count);                                                                                                 \
    }

#define SHAPES(INTEGERS, FLOATS)                                                                                       \
    INTEGERS(int8_t, 16) INTEGERS(uint8_t, 4) INTEGERS(uint8_t, 32) INTEGERS(int16_t, 2) INTEGERS(uint16_t, 8)         \
    INTEGERS(int32_t, 4) INTEGERS(uint32_t, 3) INTEGERS(uint32_t, 8) INTEGERS(int64_t, 2) INTEGERS(uint64_t, 4)        \
    FLOATS(float, 2) FLOATS(float, 4) FLOATS(double, 2) FLOATS(double, 8)
#define CALL(type, count) type##count();

SHAPES(INTEGERS, FLOATS)

int main(void) {
    for (int round = 0; round < 100; round++) {
        SHAPES(CALL, CALL)
    }
}
