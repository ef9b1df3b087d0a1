/* What every workload needs: arguments, random numbers, memory and a checksum.
 * Valid as C99 and as C++11. */
#ifndef HARNESS_H
#define HARNESS_H

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

/* A linear congruential generator. Unlike rand(), it gives the same numbers
 * with every C library. Draw at most once in an expression: compilers evaluate
 * operands in different orders. */
typedef struct {
    uint64_t state;
} Random;

static inline uint32_t random_next(Random *random) {
    random->state = random->state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(random->state >> 32);
}

/* Returns a number from 0 to limit - 1. */
static inline uint32_t random_below(Random *random, uint32_t limit) {
    return (uint32_t)((uint64_t)random_next(random) * limit >> 32);
}

static inline bool parse_number(const char *text, uint64_t *number) {
    /* strtoull would accept leading spaces and a minus sign. */
    if (*text < '0' || *text > '9')
        return false;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return errno == 0 && *end == '\0';
}

/* Reads the arguments SIZE and SEED. If they are bad, it prints a usage
 * message and returns false, and main should return EXIT_USAGE. */
static inline bool parse_arguments(int argc, char **argv, const char *size_name,
                                   size_t max_size, size_t *size, Random *random) {
    uint64_t number;
    if (argc == 3 && parse_number(argv[1], &number) && number >= 1 && number <= max_size &&
        parse_number(argv[2], &random->state)) {
        *size = (size_t)number;
        return true;
    }
    fprintf(stderr, "usage: %s %s SEED\n%s is from 1 to %zu; SEED is from 0 to 2^64-1\n",
            argc > 0 ? argv[0] : "workload", size_name, size_name, max_size);
    return false;
}

static inline void *require_memory(void *memory) {
    if (!memory) {
        fputs("out of memory: use a smaller size\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* Returns zeroed memory for count items, or ends the program. */
static inline void *allocate(size_t count, size_t item_size) {
    return require_memory(calloc(count, item_size));
}

/* Folds value into a checksum that starts at zero. Order matters. */
static inline uint64_t checksum_add(uint64_t checksum, uint64_t value) {
    return ((checksum << 5 | checksum >> 59) + value + 1) * 0x9e3779b97f4a7c15u;
}

static inline void checksum_print(uint64_t checksum) {
    printf("%016" PRIx64 "\n", checksum);
}

#endif
