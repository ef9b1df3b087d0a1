/* Computes y = a*x + y on vectors of LENGTH floats, 40,000 times with random a.
 *
 * Every value is an integer below 2^24, which a float holds exactly, so neither
 * vectorising nor fusing the multiply and add can change the result. */
#include "harness.h"

/* No value exceeds MAGNITUDE + ROUNDS * MAGNITUDE^2. */
enum { ROUNDS = 40000, MAGNITUDE = 16 };

static void saxpy(size_t length, float a, const float *restrict x, float *restrict y) {
    for (size_t i = 0; i < length; i++)
        y[i] = a * x[i] + y[i];
}

static float random_value(Random *random) {
    return (float)((int)random_below(random, 2 * MAGNITUDE + 1) - MAGNITUDE);
}

int main(int argc, char **argv) {
    size_t length;
    Random random;
    if (!parse_arguments(argc, argv, "LENGTH", 100000000, &length, &random))
        return EXIT_USAGE;

    float *x = allocate(length, sizeof *x);
    float *y = allocate(length, sizeof *y);
    for (size_t i = 0; i < length; i++) {
        x[i] = random_value(&random);
        y[i] = random_value(&random);
    }

    for (int round = 0; round < ROUNDS; round++)
        saxpy(length, random_value(&random), x, y);

    uint64_t checksum = 0;
    for (size_t i = 0; i < length; i++)
        checksum = checksum_add(checksum, (uint64_t)(int32_t)y[i]);
    checksum_print(checksum);
    free(x);
    free(y);
    return 0;
}
