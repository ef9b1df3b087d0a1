/* A hash table from non-zero keys to values. */
#ifndef TABLE_H
#define TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Table Table;

Table *table_new(void);
void table_free(Table *table);
size_t table_count(const Table *table);

/* Adds key, or replaces its value. */
void table_put(Table *table, uint32_t key, uint32_t value);

/* Returns key's value, valid until the table next changes, or NULL. */
const uint32_t *table_get(const Table *table, uint32_t key);

/* Reports whether key was there. */
bool table_remove(Table *table, uint32_t key);

#endif
