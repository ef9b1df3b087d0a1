/* Makes the five calls of lto-tiny ITERATIONS times, on random values from 1
 * to 9, which average its n = 5. arith.c is lto-tiny's own. */
#include "arith.h"
#include "harness.h"

enum { INPUTS = 1 << 16 };

static int square(int n) {
    return n * n;
}

int main(int argc, char **argv) {
    size_t iterations;
    Random random;
    if (!parse_arguments(argc, argv, "ITERATIONS", 1000000000, &iterations, &random))
        return EXIT_USAGE;

    static uint8_t inputs[INPUTS];
    for (size_t i = 0; i < INPUTS; i++)
        inputs[i] = (uint8_t)(1 + random_below(&random, 9));

    uint64_t checksum = 0;
    for (size_t i = 0; i < iterations; i++) {
        int n = inputs[i % INPUTS];
        int total = square(n) + cube(n) + sum(n) + sum_of_cubes(n) + nth_prime(n);
        checksum = checksum_add(checksum, (uint64_t)total);
    }
    checksum_print(checksum);
    return 0;
}
