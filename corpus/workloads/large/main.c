/* Serves REQUESTS random requests, each by a tree of calls through megabytes of
 * generated functions.
 *
 * The seed decides the requests, but not which code is hot: the odds of every
 * entry point and every branch are fixed. */
#include "generated.h"
#include "harness.h"

/* Cubing a uniform fraction gives the first eighth of the entry points half of
 * the requests, and leaves none unused. */
static size_t choose_entry(Random *random) {
    uint64_t fraction = random_below(random, 1 << 16);
    return (size_t)(fraction * fraction * fraction * ENTRY_COUNT >> 48);
}

int main(int argc, char **argv) {
    size_t requests;
    Random random;
    if (!parse_arguments(argc, argv, "REQUESTS", 1000000000, &requests, &random))
        return EXIT_USAGE;

    uint64_t checksum = 0;
    for (size_t i = 0; i < requests; i++) {
        size_t entry = choose_entry(&random);
        checksum = checksum_add(checksum, entries[entry](random.state));
    }
    checksum_print(checksum);
    return 0;
}
