// The intrinsics of SSE and NEON that become operations on lanes agree with their definitions.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef union {
    uint8_t u8[32];
    int8_t s8[32];
    uint16_t u16[16];
    int16_t s16[16];
    int32_t s32[8];
    uint64_t u64[4];
    float f[8];
} Lanes;
static Lanes a, b, r;

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

#define TEST(call, field, lanes, expected) { \
    __auto_type result = call; \
    memcpy(&r, &result, sizeof result); \
    for (int i = 0; i < lanes; i++) \
        if (((volatile Lanes *)&r)->field[i] != (__typeof__(r.field[0]))(expected)) abort(); \
}
#define FOLD(start, from, to, step) ({ int t = start; for (int k = from; k < to; k++) t = step; t; })

#ifdef __x86_64__
#include <immintrin.h>

__attribute__((target("avx2"))) static void test(unsigned count) {
    __m128i x = _mm_loadu_si128((void *)&a), y = _mm_loadu_si128((void *)&b);
    __m256i wide_x = _mm256_loadu_si256((void *)&a), wide_y = _mm256_loadu_si256((void *)&b);
    TEST(_mm_shuffle_epi8(x, y), u8, 16, b.s8[i] < 0 ? 0 : a.u8[b.u8[i] & 15])
    TEST(_mm256_shuffle_epi8(wide_x, wide_y), u8, 32, b.s8[i] < 0 ? 0 : a.u8[(i & 16) + (b.u8[i] & 15)])
    TEST(_mm_movemask_epi8(x), s32, 1, FOLD(0, 0, 16, t | (a.s8[k] < 0) << k))
    TEST(_mm_movemask_ps((__m128)x), s32, 1, FOLD(0, 0, 4, t | (a.s32[k] < 0) << k))
    TEST(_mm_mulhi_epi16(x, y), s16, 8, a.s16[i] * b.s16[i] >> 16)
    TEST(_mm_mulhi_epu16(x, y), u16, 8, (unsigned)a.u16[i] * b.u16[i] >> 16)
    TEST(_mm_madd_epi16(x, y), s32, 4, (long)a.s16[2 * i] * b.s16[2 * i] + a.s16[2 * i + 1] * b.s16[2 * i + 1])
    TEST(_mm_sad_epu8(x, y), u64, 2, FOLD(0, 8 * i, 8 * i + 8, t + abs(a.u8[k] - b.u8[k])))
    TEST(_mm_avg_epu8(x, y), u8, 16, (a.u8[i] + b.u8[i] + 1) / 2)
    TEST(_mm_packs_epi32(x, y), s16, 8, clamp((i < 4 ? a : b).s32[i % 4], -32768, 32767))
    TEST(_mm256_packus_epi16(wide_x, wide_y), u8, 32, clamp((i & 8 ? b : a).s16[i % 8 + i / 16 * 8], 0, 255))
    TEST(_mm_slli_epi16(x, count), u16, 8, count > 15 ? 0 : a.u16[i] << count)
    TEST(_mm_srai_epi32(x, count), s32, 4, a.s32[i] >> (count > 31 ? 31 : count))
    TEST(_mm_srl_epi64(x, _mm_set_epi64x(-1, count)), u64, 2, count > 63 ? 0 : a.u64[i] >> count)
    TEST(_mm_srli_epi16(x, 3), u16, 8, a.u16[i] >> 3)
    TEST(_mm_min_ps((__m128)x, (__m128)y), s32, 4, (a.f[i] < b.f[i] ? a : b).s32[i])
    TEST(_mm_cvttps_epi32((__m128)x), s32, 4, a.f[i] >= -0x1p31f && a.f[i] < 0x1p31f ? (int)a.f[i] : INT32_MIN)
    unsigned long long sum, difference;
    unsigned __int128 carried = (unsigned __int128)a.u64[0] + ~a.u64[count & 1] + (count > 20);
    unsigned __int128 borrowed = (unsigned __int128)a.u64[0] - a.u64[count & 1] - (count > 20);
    TEST(_addcarry_u64(count > 20 ? count : 0, a.u64[0], ~a.u64[count & 1], &sum), u8, 1, carried >> 64)
    TEST(_subborrow_u64(count > 20, a.u64[0], a.u64[count & 1], &difference), u8, 1, borrowed >> 127)
    if (sum != (uint64_t)carried || difference != (uint64_t)borrowed) abort();
    _mm_mfence(), _mm_sfence(), _mm_lfence(), _mm_pause();
}
#else
#include <arm_neon.h>

static void test(unsigned count) {
    b.u8[count % 16] = count;
    uint8x16_t x = vld1q_u8(a.u8), y = vld1q_u8(b.u8);
    int16x8_t short_x = vld1q_s16(a.s16), short_y = vld1q_s16(b.s16);
    TEST(vqtbl1q_u8(x, y), u8, 16, b.u8[i] < 16 ? a.u8[b.u8[i]] : 0)
    TEST(vqtbl2q_u8(((uint8x16x2_t){x, vld1q_u8(a.u8 + 16)}), y), u8, 16, b.u8[i] < 32 ? a.u8[b.u8[i]] : 0)
    TEST(vqaddq_u8(x, y), u8, 16, clamp(a.u8[i] + b.u8[i], 0, 255))
    TEST(vqsubq_s16(short_x, short_y), s16, 8, clamp(a.s16[i] - b.s16[i], -32768, 32767))
    TEST(vminq_s16(short_x, short_y), s16, 8, clamp(a.s16[i], -32768, b.s16[i]))
    TEST(vabdq_s16(short_x, short_y), u16, 8, abs(a.s16[i] - b.s16[i]))
    TEST(vrhaddq_u8(x, y), u8, 16, (a.u8[i] + b.u8[i] + 1) / 2)
    TEST(vpaddq_u8(x, y), u8, 16, (i < 8 ? a : b).u8[i % 8 * 2] + (i < 8 ? a : b).u8[i % 8 * 2 + 1])
    TEST(vpmaxq_u8(x, x), u8, 8, clamp(a.u8[2 * i], a.u8[2 * i + 1], 255))
    TEST(vmull_s16(vget_low_s16(short_x), vget_low_s16(short_y)), s32, 4, a.s16[i] * b.s16[i])
    TEST(vmaxvq_u8(x), u8, 1, FOLD(0, 0, 16, clamp(a.u8[k], t, 255)))
    TEST(vaddvq_s16(short_x), s16, 1, FOLD(0, 0, 8, t + a.s16[k]))
    TEST(vaddlvq_s16(short_x), s32, 1, FOLD(0, 0, 8, t + a.s16[k]))
}
#endif

int main(void) {
    for (unsigned count = 0; count < 70; count++) {
        for (int i = 0; i < 32; i++) a.u8[i] = rand() % 3 ? rand() : 0, b.u8[i] = rand() % 3 ? rand() : 0;
        test(count);
    }
}
