#include "device/pattern.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

void pattern_fill(void *memory, size_t bytes, uint64_t seed)
{
    uint64_t *words = memory;
    for (size_t i = 0; i < pattern_word_count(bytes); i++)
        words[i] = pattern_word(seed, i);
}

void pattern_fill_uncached(void *memory, size_t bytes, uint64_t seed)
{
#ifdef __x86_64__
    long long *words = memory;
    for (size_t i = 0; i < pattern_word_count(bytes); i++)
        _mm_stream_si64(words + i, (long long)pattern_word(seed, i));
    _mm_sfence();
#else
    pattern_fill(memory, bytes, seed);
#endif
}

uint64_t pattern_check(const void *memory, size_t bytes, uint64_t seed)
{
    const uint64_t *words = memory;
    for (size_t i = 0; i < pattern_word_count(bytes); i++)
        if (pattern_differs(words[i], seed, i, bytes))
            return 8 * i + 1;
    return 0;
}
