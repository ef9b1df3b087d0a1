#ifndef ARITH_H
#define ARITH_H

/* Every function takes n from 1 to MAX_N, for which all results fit an int. */
enum { MAX_N = 300 };

int cube(int n);
int sum(int n);          /* 1 + 2 + ... + n */
int sum_of_cubes(int n); /* cube(1) + cube(2) + ... + cube(n) */
int nth_prime(int n);    /* the first is 2 */

#endif
