/* Applies OPERATIONS random operations to a hash table: 50% look-ups, 30%
 * insertions and 20% removals. The table settles at about 78,000 entries. */
#include "harness.h"
#include "table.h"

enum { KEYS = 130000 };

int main(int argc, char **argv) {
    size_t operations;
    Random random;
    if (!parse_arguments(argc, argv, "OPERATIONS", 1000000000, &operations, &random))
        return EXIT_USAGE;

    Table *table = table_new();
    uint64_t checksum = 0;
    for (size_t i = 0; i < operations; i++) {
        uint32_t key = 1 + random_below(&random, KEYS);
        uint32_t choice = random_below(&random, 10);
        if (choice < 5) {
            const uint32_t *value = table_get(table, key);
            checksum = checksum_add(checksum, value ? *value : 0);
        } else if (choice < 8) {
            table_put(table, key, (uint32_t)i + 1);
        } else {
            checksum = checksum_add(checksum, table_remove(table, key));
        }
    }
    checksum_print(checksum_add(checksum, table_count(table)));
    table_free(table);
    return 0;
}
