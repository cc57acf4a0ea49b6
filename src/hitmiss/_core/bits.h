/* The few operations that differ between processors and compilers. HITMISS_PORTABLE selects plain C for all. */

#include <math.h>
#include <stdint.h>

#if !defined(HITMISS_PORTABLE) && (defined(__SSE2__) || defined(_M_X64))
#define HAS_SSE2
#include <emmintrin.h>
#endif

/* Eight bytes, the first lowest. Compilers make this one load. */
static inline uint64_t word_at(const uint8_t *at) {
    return (uint64_t)at[0] | (uint64_t)at[1] << 8 | (uint64_t)at[2] << 16 | (uint64_t)at[3] << 24 |
           (uint64_t)at[4] << 32 | (uint64_t)at[5] << 40 | (uint64_t)at[6] << 48 | (uint64_t)at[7] << 56;
}

/* A bit for each of 16 bytes: whether it lies from `low` to `high`, which are ASCII. */
static inline uint32_t bytes_between(const uint8_t *at, uint8_t low, uint8_t high) {
#ifdef HAS_SSE2
    __m128i bytes = _mm_loadu_si128((const __m128i *)at);
    if (low == high) return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(low)));
    /* SSE2 compares only signed bytes, so the range is moved up to end at 127. */
    __m128i moved = _mm_add_epi8(bytes, _mm_set1_epi8(127 - high));
    return _mm_movemask_epi8(_mm_cmpgt_epi8(moved, _mm_set1_epi8(126 - (high - low))));
#else
    const uint64_t ones = 0x0101010101010101, tops = ones << 7;
    uint32_t bits = 0;
    for (int half = 0; half < 2; half++) {
        uint64_t word = word_at(at + 8 * half), ascii = word & ~tops;
        uint64_t inside = (ascii + ones * (128 - low)) & ~(ascii + ones * (127 - high)) & ~word & tops;
        bits |= (uint32_t)((inside >> 7) * 0x0102040810204080 >> 56) << 8 * half;
    }
    return bits;
#endif
}

/* Asks for memory that will soon be read. */
static inline void prefetch(const void *at) {
#ifdef HAS_SSE2
    _mm_prefetch((const char *)at, _MM_HINT_T1);
#endif
}

/* The places of the lowest and the highest bit of a word that is not 0. */
#if !defined(HITMISS_PORTABLE) && defined(__GNUC__)
static inline int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
static inline int highest_bit(uint64_t word) { return 63 - __builtin_clzll(word); }
#else
static inline int highest_bit(uint64_t word) {
    int place = 0;
    for (int step = 32; step; step /= 2) place += step * (word >> (place + step) != 0);
    return place;
}
static inline int lowest_bit(uint64_t word) { return highest_bit(word & (~word + 1)); }
#endif

/* The double nearest to the quotient, for a dividend above 0 and a divisor above 1. NaN where words are too narrow. */
static inline double nearest_quotient(uint64_t dividend, uint64_t divisor) {
#if !defined(HITMISS_PORTABLE) && defined(__SIZEOF_INT128__)
    int shift = 62 + highest_bit(divisor) - highest_bit(dividend);
    unsigned __int128 wide = (unsigned __int128)dividend << shift;
    int64_t quotient = wide / divisor; /* 62 or 63 bits, of which the last notes any remainder for the rounding */
    return ldexp(quotient | ((unsigned __int128)quotient * divisor != wide), -shift);
#else
    return NAN;
#endif
}
