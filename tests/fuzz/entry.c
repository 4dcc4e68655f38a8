/* entry.c - libFuzzer's way in. The linker makes `chosen_target` a name for one of the targets. */
#include "fuzz.h"

#include <string.h>

Target chosen_target;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_run(chosen_target, bytes, size);
    return 0;
}

// clang-format off
static const char *const edges[] = {
    "0", "1", "2", "3", "-1", "64", "65", "1970", "9999", "1000000", "2147483647", "2147483648",
    "-2147483648", "4294967295", "315360000000000", "1152921504606846976", "9223372036854775807",
    "-9223372036854775808", "99999999999999999999", "1e308", "1e-320", "nan", "inf",
};
// clang-format on

/* Every other mutation puts one of those in place of a number, which changes to single bytes would
 * hardly ever do. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    const char *edge = edges[seed / 2 % G_N_ELEMENTS(edges)];
    size_t length = strlen(edge);
    size_t start = size ? seed / 2 / G_N_ELEMENTS(edges) % size : 0;
    while (start < size && !g_ascii_isdigit(bytes[start]))
        start++;
    if (seed % 2 || start == size || size + length > max_size)
        return LLVMFuzzerMutate(bytes, size, max_size);
    size_t end = start;
    while (start > 0 && g_ascii_isdigit(bytes[start - 1]))
        start--;
    while (end < size && g_ascii_isdigit(bytes[end]))
        end++;
    memmove(bytes + start + length, bytes + end, size - end);
    memmove(bytes + start, edge, length);
    return size - (end - start) + length;
}
