/* Sorts COUNT random integers by sweeping the whole array, swapping adjacent
 * pairs that are out of order, until a sweep swaps nothing. */
#include "harness.h"

static void bubble_sort(int *values, int count) {
    bool swapped;
    do {
        swapped = false;
        for (int i = 1; i < count; i++) {
            if (values[i - 1] > values[i]) {
                int larger = values[i - 1];
                values[i - 1] = values[i];
                values[i] = larger;
                swapped = true;
            }
        }
    } while (swapped);
}

int main(int argc, char **argv) {
    size_t count;
    Random random;
    if (!parse_arguments(argc, argv, "COUNT", 1000000, &count, &random))
        return EXIT_USAGE;

    int *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (int)random_below(&random, INT32_MAX);

    bubble_sort(values, (int)count);

    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++)
        checksum = checksum_add(checksum, (uint64_t)values[i]);
    checksum_print(checksum);
    free(values);
    return 0;
}
