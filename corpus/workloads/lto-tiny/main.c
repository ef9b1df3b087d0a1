/* Reads n and prints five functions of it, four of them from another file.
 * It computes for microseconds, so timing it measures process start-up. */
#include "arith.h"
#include "harness.h"

static int square(int n) {
    return n * n;
}

int main(int argc, char **argv) {
    char word[32];
    uint64_t number;
    if (argc > 1 || scanf("%31s", word) != 1 || !parse_number(word, &number) || number < 1 ||
        number > MAX_N) {
        fprintf(stderr, "usage: %s < FILE\nFILE holds a number from 1 to %d\n", argv[0], MAX_N);
        return EXIT_USAGE;
    }
    int n = (int)number;
    printf("square: %d\n", square(n));
    printf("cube: %d\n", cube(n));
    printf("sum: %d\n", sum(n));
    printf("sum of cubes: %d\n", sum_of_cubes(n));
    printf("n-th prime: %d\n", nth_prime(n));
    return 0;
}
