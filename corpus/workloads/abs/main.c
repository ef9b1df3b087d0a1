/* Sums the distances from each of LENGTH floats to 40,000 random points.
 *
 * Each float has its own sum, so vectorising reorders no addition, and every
 * value is an integer below 2^24, which a float holds exactly. */
#include <math.h>

#include "harness.h"

/* No sum exceeds POINTS * RANGE. */
enum { POINTS = 40000, RANGE = 256 };

static void add_distances(size_t length, float point, const float *restrict values,
                          float *restrict sums) {
    for (size_t i = 0; i < length; i++)
        sums[i] += fabsf(values[i] - point);
}

int main(int argc, char **argv) {
    size_t length;
    Random random;
    if (!parse_arguments(argc, argv, "LENGTH", 100000000, &length, &random))
        return EXIT_USAGE;

    float *values = allocate(length, sizeof *values);
    float *sums = allocate(length, sizeof *sums);
    for (size_t i = 0; i < length; i++)
        values[i] = (float)random_below(&random, RANGE);

    for (int i = 0; i < POINTS; i++)
        add_distances(length, (float)random_below(&random, RANGE), values, sums);

    uint64_t checksum = 0;
    for (size_t i = 0; i < length; i++)
        checksum = checksum_add(checksum, (uint32_t)sums[i]);
    checksum_print(checksum);
    free(values);
    free(sums);
    return 0;
}
