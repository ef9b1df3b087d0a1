/* Initialises the first MODULES of its generated modules, once each, and exits.
 *
 * Their functions lie scattered among those of the other modules, which never
 * run. The compiler cannot drop those, because the count is an argument. */
#include "generated.h"
#include "harness.h"

int main(int argc, char **argv) {
    size_t modules;
    Random random;
    if (!parse_arguments(argc, argv, "MODULES", ENTRY_COUNT, &modules, &random))
        return EXIT_USAGE;

    uint64_t checksum = 0;
    for (size_t i = 0; i < modules; i++)
        checksum = checksum_add(checksum, entries[i](random_next(&random)));
    checksum_print(checksum);
    return 0;
}
