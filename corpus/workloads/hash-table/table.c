/* Open addressing with linear probing. Removal shifts entries back, so there
 * are no tombstones. */
#include "table.h"

#include "harness.h"

enum { INITIAL_SLOTS = 16 };

typedef struct {
    uint32_t key; /* 0 in an empty slot */
    uint32_t value;
} Slot;

struct Table {
    Slot *slots;
    size_t mask; /* the number of slots, a power of two, less one */
    size_t count;
};

Table *table_new(void) {
    Table *table = allocate(1, sizeof *table);
    table->slots = allocate(INITIAL_SLOTS, sizeof(Slot));
    table->mask = INITIAL_SLOTS - 1;
    return table;
}

void table_free(Table *table) {
    free(table->slots);
    free(table);
}

size_t table_count(const Table *table) {
    return table->count;
}

static size_t home(const Table *table, uint32_t key) {
    uint64_t hash = key * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(hash ^ hash >> 32) & table->mask;
}

/* Returns the slot that holds key, or the empty one where it belongs. */
static Slot *probe(const Table *table, uint32_t key) {
    size_t i = home(table, key);
    while (table->slots[i].key != key && table->slots[i].key != 0)
        i = (i + 1) & table->mask;
    return &table->slots[i];
}

static void grow(Table *table) {
    Slot *old = table->slots;
    size_t old_size = table->mask + 1;
    table->slots = allocate(2 * old_size, sizeof(Slot));
    table->mask = 2 * old_size - 1;
    for (size_t i = 0; i < old_size; i++)
        if (old[i].key != 0)
            *probe(table, old[i].key) = old[i];
    free(old);
}

void table_put(Table *table, uint32_t key, uint32_t value) {
    if (table->count >= table->mask / 4 * 3)
        grow(table);
    Slot *slot = probe(table, key);
    if (slot->key == 0)
        table->count++;
    *slot = (Slot){key, value};
}

const uint32_t *table_get(const Table *table, uint32_t key) {
    const Slot *slot = probe(table, key);
    return slot->key != 0 ? &slot->value : NULL;
}

bool table_remove(Table *table, uint32_t key) {
    size_t hole = (size_t)(probe(table, key) - table->slots);
    if (table->slots[hole].key == 0)
        return false;
    size_t mask = table->mask;
    for (size_t i = (hole + 1) & mask; table->slots[i].key != 0; i = (i + 1) & mask) {
        /* An entry may move back to the hole, but not to before its home. */
        size_t from_home = (i - home(table, table->slots[i].key)) & mask;
        if (from_home >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            hole = i;
        }
    }
    table->slots[hole].key = 0;
    table->count--;
    return true;
}
