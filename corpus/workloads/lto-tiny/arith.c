/* Small functions that main can inline only with link-time optimisation. */
#include "arith.h"

#include <stdbool.h>

int cube(int n) {
    return n * n * n;
}

int sum(int n) {
    int total = 0;
    for (int i = 1; i <= n; i++)
        total += i;
    return total;
}

int sum_of_cubes(int n) {
    int total = 0;
    for (int i = 1; i <= n; i++)
        total += cube(i);
    return total;
}

static bool is_prime(int n) {
    for (int divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0)
            return false;
    return true;
}

int nth_prime(int n) {
    int candidate = 1;
    while (n > 0)
        if (is_prime(++candidate))
            n--;
    return candidate;
}
