// flags: -fno-strict-aliasing
// flags.x86_64: -march=x86-64-v3 -mpclmul -ffp-contract=off
// flags.aarch64: -march=armv8-a+crc+aes
// Intrinsics that round, saturate, compare and interleave. Each target's hash is what its own instructions give.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static _Alignas(32) uint8_t a[64], b[64], c[64];
static uint64_t hash, seed = 1;

static unsigned next(void) { return (seed = seed * 6364136223846793005 + 1442695040888963407) >> 33; }

__attribute__((noinline)) static void mix(const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
}

#define A(type) (*(type *)a)
#define B(type) (*(type *)b)
#define MIX(call) { __auto_type result = call; mix(&result, sizeof result); }
#define STORE(call) { call; mix(c, sizeof c); }
#define ONE(name, type) MIX(name(A(type)))
#define TWO(name, type) MIX(name(A(type), B(type)))

#ifdef __x86_64__
#include <x86intrin.h>
#define EXPECTED 0x56c1c31cc96ca82f

static void integers(void) {
    TWO(_mm_hadd_epi32, __m128i) TWO(_mm256_hsubs_epi16, __m256i) TWO(_mm_hadds_epi16, __m128i)
    TWO(_mm_maddubs_epi16, __m128i) TWO(_mm_mulhrs_epi16, __m128i) TWO(_mm_sign_epi8, __m128i)
    TWO(_mm_sllv_epi32, __m128i) TWO(_mm_srlv_epi64, __m128i) TWO(_mm_srav_epi32, __m128i)
    TWO(_mm256_permutevar8x32_epi32, __m256i)
    MIX(_mm_testz_si128(A(__m128i), B(__m128i) & 1)) MIX(_mm_testc_si128(A(__m128i), B(__m128i) & 1))
    MIX(_mm_blendv_epi8(A(__m128i), B(__m128i), *(__m128i *)(a + 16)))
    MIX(_mm_blendv_ps(A(__m128), B(__m128), *(__m128 *)(a + 16)))
    STORE(_mm_maskmoveu_si128(A(__m128i), B(__m128i), (char *)c + 1)) _mm_sfence();
    TWO(_mm_crc32_u8, uint32_t) TWO(_mm_crc32_u16, uint32_t) TWO(_mm_crc32_u32, uint32_t) TWO(_mm_crc32_u64, uint64_t)
    TWO(_bzhi_u32, uint32_t) TWO(_bzhi_u64, uint64_t) TWO(__bextr_u32, uint32_t) TWO(__bextr_u64, uint64_t)
    TWO(_pext_u32, uint32_t) TWO(_pdep_u64, uint64_t) MIX(_mm_clmulepi64_si128(A(__m128i), B(__m128i), 0x10))
    MIX(__rdtsc() != 0 && __builtin_readcyclecounter() != 0)
}

#define COMPARE(n) MIX(_mm_cmp_ps(A(__m128), B(__m128), n)) MIX(_mm_cmp_sd(A(__m128d), B(__m128d), n + 17))
static void floats(void) {
    COMPARE(0) COMPARE(1) COMPARE(2) COMPARE(3) COMPARE(4) COMPARE(5) COMPARE(6) COMPARE(7)
    COMPARE(8) COMPARE(9) COMPARE(10) COMPARE(11) COMPARE(12) COMPARE(13) COMPARE(14)
    TWO(_mm_comieq_ss, __m128) TWO(_mm_ucomineq_ss, __m128) TWO(_mm_comilt_ss, __m128) TWO(_mm_comile_ss, __m128)
    TWO(_mm_comigt_sd, __m128d) TWO(_mm_ucomige_sd, __m128d) TWO(_mm_max_ss, __m128) TWO(_mm_min_sd, __m128d)
    ONE(_mm_cvtps_epi32, __m128) ONE(_mm256_cvtps_epi32, __m256) ONE(_mm256_cvttps_epi32, __m256)
    ONE(_mm_cvtss_si32, __m128) ONE(_mm_cvtsd_si32, __m128d) ONE(_mm_cvtsd_si64, __m128d)
    ONE(_mm_cvtpd_epi32, __m128d) ONE(_mm_cvttpd_epi32, __m128d) ONE(_mm256_cvtpd_epi32, __m256d)
    ONE(_mm_cvtpd_ps, __m128d) MIX(_mm_cvtsd_ss(A(__m128), B(__m128d)))
    ONE(_mm_floor_ps, __m128) TWO(_mm_ceil_ss, __m128) MIX(_mm_round_pd(A(__m128d), 11))
    MIX(_mm_round_ps(A(__m128), 8)) MIX(_mm_round_ps(A(__m128), 4))
    TWO(_mm256_hadd_ps, __m256) TWO(_mm_hsub_ps, __m128)
}
#else
#include <arm_acle.h>
#include <arm_neon.h>
#define EXPECTED 0x9f7ae110dba2e267

#define SHIFT(name, type, counts) MIX(name(A(type), B(counts)))
static void integers(void) {
    ONE(vabs_s16, int16x4_t) ONE(vqabs_s16, int16x4_t) ONE(vqneg_s64, int64x1_t) ONE(vpaddl_s8, int8x8_t)
    TWO(vhadd_u8, uint8x8_t) TWO(vrhadd_s16, int16x4_t) TWO(vhsub_u16, uint16x4_t) TWO(vhsub_s32, int32x2_t)
    ONE(vqmovn_u16, uint16x8_t) ONE(vqmovn_s64, int64x2_t) ONE(vqmovun_s32, int32x4_t)
    MIX(vrshrn_n_u16(A(uint16x8_t), 8)) MIX(vqrshrn_n_u64(A(uint64x2_t), 32)) MIX(vqrshrn_n_s32(A(int32x4_t), 9))
    MIX(vqshrun_n_s16(A(int16x8_t), 5)) MIX(vqrshrun_n_s32(A(int32x4_t), 16)) MIX(vqshlu_n_s8(A(int8x8_t), 3))
    TWO(vqdmulh_s16, int16x4_t) TWO(vqrdmulh_s32, int32x2_t) TWO(vqdmull_s16, int16x4_t) TWO(vqdmulhs_s32, int32_t)
    TWO(vshl_s8, int8x8_t) TWO(vrshl_s8, int8x8_t) TWO(vqrshl_s16, int16x4_t) TWO(vqshlq_s64, int64x2_t)
    SHIFT(vshl_u16, uint16x4_t, int16x4_t) SHIFT(vqrshl_u8, uint8x8_t, int8x8_t) SHIFT(vrshlq_u64, uint64x2_t, int64x2_t)
    MIX(vsri_n_u8(A(uint8x8_t), B(uint8x8_t), 3)) MIX(vsri_n_u8(A(uint8x8_t), B(uint8x8_t), 8))
    MIX(vsliq_n_u64(A(uint64x2_t), B(uint64x2_t), 13))
    MIX(vqdmulhq_lane_s16(A(int16x8_t), B(int16x4_t), 3)) MIX(vqrdmulh_laneq_s32(A(int32x2_t), B(int32x4_t), 2))
    TWO(__crc32b, uint32_t) TWO(__crc32ch, uint32_t) TWO(__crc32w, uint32_t) TWO(__crc32cd, uint64_t)
    TWO(vmull_p64, poly64_t)
    MIX(vld3_u8(a)) MIX(vld2q_f32((float *)a)) MIX(vld1_u16_x3((uint16_t *)a)) MIX(vld4_dup_u16((uint16_t *)a))
    MIX(vld2_lane_u16((uint16_t *)b, A(uint16x4x2_t), 2))
    STORE(vst4_u8(c, A(uint8x8x4_t))) STORE(vst1q_u32_x2((uint32_t *)c, B(uint32x4x2_t)))
    STORE(vst3_lane_u16((uint16_t *)c, A(uint16x4x3_t), 3))
}

static void floats(void) {
    ONE(vcvtq_s32_f32, float32x4_t) ONE(vcvtnq_s32_f32, float32x4_t) ONE(vcvtaq_u32_f32, float32x4_t)
    ONE(vcvtmq_s64_f64, float64x2_t) ONE(vcvtps_u32_f32, float)
    ONE(vaddvq_f32, float32x4_t) ONE(vmaxvq_f32, float32x4_t) TWO(vpmin_f32, float32x2_t) TWO(vabdq_f32, float32x4_t)
}
#endif

static double number(void) {
    static const double edges[] = {0, -0., 0.5, -0.25, 0x1p31, -0x1p31, 0x1p23 + 1, 1e30, __builtin_nan("")};
    return next() % 3 ? ((int)(next() % 41) - 20) / 4. : edges[next() % 9];
}

int main(void) {
    static const uint8_t edges[] = {0, 0, 0, 0x80, 0x80, 0xff, 0x7f, 1, 8, 9, 0xf8, 0xf7, 0xc0, 0x40};
    for (int round = 0; round < 2000; round++) {
        for (int i = 0; i < 128; i++) (i < 64 ? a : b)[i % 64] = next() % 4 ? edges[next() % (round % 14 + 1)] : next();
        integers();
        for (int i = 0; i < 32; i++) ((float *)(i < 16 ? a : b))[i % 16] = number();
        if (round & 1) A(double) = number(), B(double) = number();
        floats();
    }
    if (hash != EXPECTED) printf("%#lx\n", hash);
    return hash != EXPECTED;
}
