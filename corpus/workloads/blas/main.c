/* Sums 8 products of random ORDER x ORDER matrices, with the dgemm of whichever
 * BLAS is linked or, given -DPLAIN_LOOP, with a loop of its own.
 *
 * Every value is an integer far below 2^53, which a double holds exactly, so
 * the order in which a library adds cannot change the result. */
#include "harness.h"

/* No value exceeds PRODUCTS * MAX_ORDER * MAGNITUDE^2. */
enum { PRODUCTS = 8, MAX_ORDER = 10000, MAGNITUDE = 1000 };

/* multiply_add computes c += a * b. Matrices are stored column by column. */
#ifdef PLAIN_LOOP

/* The inner loop runs down a column, as the reference BLAS's does. The textbook
 * order would stride through memory, and flatter every library. */
static void multiply_add(size_t order, const double *restrict a, const double *restrict b,
                         double *restrict c) {
    for (size_t column = 0; column < order; column++)
        for (size_t k = 0; k < order; k++)
            for (size_t row = 0; row < order; row++)
                c[column * order + row] += a[k * order + row] * b[column * order + k];
}

#else

/* Fortran takes arguments by address, and then the length of each string. */
void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *a_stride,
            const double *b, const int *b_stride, const double *beta, double *c,
            const int *c_stride, size_t transpose_a_length, size_t transpose_b_length);

static void multiply_add(size_t order, const double *a, const double *b, double *c) {
    const int n = (int)order;
    const double one = 1;
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &one, c, &n, 1, 1);
}

#endif

static void fill(double *matrix, size_t cells, Random *random) {
    for (size_t i = 0; i < cells; i++)
        matrix[i] = (int)random_below(random, 2 * MAGNITUDE + 1) - MAGNITUDE;
}

int main(int argc, char **argv) {
    size_t order;
    Random random;
    if (!parse_arguments(argc, argv, "ORDER", MAX_ORDER, &order, &random))
        return EXIT_USAGE;

    size_t cells = order * order;
    double *a = allocate(cells, sizeof *a);
    double *b = allocate(cells, sizeof *b);
    double *c = allocate(cells, sizeof *c);
    for (int product = 0; product < PRODUCTS; product++) {
        fill(a, cells, &random);
        fill(b, cells, &random);
        multiply_add(order, a, b, c);
    }

    uint64_t checksum = 0;
    for (size_t i = 0; i < cells; i++)
        checksum = checksum_add(checksum, (uint64_t)(int64_t)c[i]);
    checksum_print(checksum);
    free(a);
    free(b);
    free(c);
    return 0;
}
