// Each atomic update gives the old value and stores the new one, and loses nothing between threads.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#define CHECK(holds) if (!(holds)) abort();
#define UPDATE(type, name, order, result) { \
    static type cell[3]; \
    volatile type old = (type)0x9abcdef1f2345687, x = (type)0x0f0f0f0f3c3c3c5a; \
    cell[1] = old; \
    CHECK(__atomic_##name(cell + 1, x, __ATOMIC_##order) == old && cell[1] == (type)(result) && !cell[0] && !cell[2]) \
}
#define TEST(type) \
    UPDATE(type, exchange_n, SEQ_CST, x) UPDATE(type, fetch_add, RELAXED, old + x) \
    UPDATE(type, fetch_sub, ACQUIRE, old - x) UPDATE(type, fetch_and, RELEASE, old & x) \
    UPDATE(type, fetch_or, ACQ_REL, old | x) UPDATE(type, fetch_xor, SEQ_CST, old ^ x) \
    UPDATE(type, fetch_nand, RELEASE, ~(old & x)) UPDATE(type, fetch_max, RELAXED, old > x ? old : x) \
    UPDATE(type, fetch_min, SEQ_CST, old < x ? old : x) { \
    static type cell; \
    type expected = 5; \
    __atomic_store_n(&cell, -2, __ATOMIC_SEQ_CST); \
    CHECK(!__atomic_compare_exchange_n(&cell, &expected, 7, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) \
    CHECK(expected == (type)-2) \
    CHECK(__atomic_compare_exchange_n(&cell, &expected, 7, 0, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE)) \
    CHECK(__atomic_load_n(&cell, __ATOMIC_ACQUIRE) == 7) \
}

static uint16_t count;
static uint32_t flips;
static double total;

static void *contend(void *unused) {
    for (int round = 0; round < 10000; round++) {
        __atomic_fetch_sub(&count, 1, __ATOMIC_RELAXED);
        __atomic_fetch_xor(&flips, 1u << round % 32, __ATOMIC_RELAXED);
        __atomic_fetch_add(&total, 0.5, __ATOMIC_SEQ_CST);
    }
    return unused;
}

int main(void) {
    TEST(int8_t) TEST(uint8_t) TEST(int16_t) TEST(uint32_t) TEST(int64_t) TEST(uint64_t)
    static void *pointer;
    CHECK(!__atomic_exchange_n(&pointer, &count, __ATOMIC_ACQ_REL) && pointer == &count)
    __atomic_thread_fence(__ATOMIC_SEQ_CST), __atomic_thread_fence(__ATOMIC_ACQUIRE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    pthread_t other;
    CHECK(!pthread_create(&other, 0, contend, 0))
    contend(0);
    CHECK(!pthread_join(other, 0) && count == (uint16_t)-20000 && flips == 0 && total == 10000)
}
