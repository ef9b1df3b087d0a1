/* Assembles four programs for a bytecode machine, then runs each of them
 * ROUNDS times on random arguments. */
#include "harness.h"
#include "vm.h"

/* The number of Collatz steps from n to 1, summed over the ten numbers up to n. */
static const char collatz[] =
    "       store n  push 10 store i "
    "start: load n load i sub push 1 add store x "
    "step:  push 1 load x lt jz next "
    "       load s push 1 add store s "
    "       load x push 1 and jz even "
    "       load x push 3 mul push 1 add store x  jump step "
    "even:  load x push 1 shr store x  jump step "
    "next:  load i push 1 sub dup store i jz done  jump start "
    "done:  load s halt";

/* The n-th Fibonacci number, by recursion. */
static const char fibonacci[] =
    "       call fib halt "
    "fib:   dup push 2 lt jz split  ret "
    "split: dup push 1 sub call fib  swap push 2 sub call fib  add ret";

/* The sum of gcd(i, n) for i from 1 to n. */
static const char gcd_sum[] =
    "        dup store n store i "
    "outer:  load i jz done  load n store a  load i store b "
    "euclid: load b jz found "
    "        load a load b mod  load b store a  store b  jump euclid "
    "found:  load s load a add store s  load i push 1 sub store i  jump outer "
    "done:   load s halt";

/* The number of primes below n, by the sieve of Eratosthenes. */
static const char sieve[] =
    "       store n "
    "clear: load i push 1 poke  load i push 1 add dup store i  load n lt jz begin  jump clear "
    "begin: push 1 store i "
    "next:  load i push 1 add dup store i  load n lt jz done "
    "       load i peek jz next "
    "       load c push 1 add store c  load i dup mul store j "
    "cross: load j load n lt jz next "
    "       load j push 0 poke  load j load i add store j  jump cross "
    "done:  load c halt";

static const struct {
    const char *source;
    uint32_t lowest, highest; /* of its argument */
} programs[] = {
    {collatz, 1000, 100000},
    {fibonacci, 10, 17},
    {gcd_sum, 100, 500},
    {sieve, 200, 1000},
};

enum { PROGRAMS = sizeof programs / sizeof *programs };

int main(int argc, char **argv) {
    size_t rounds;
    Random random;
    if (!parse_arguments(argc, argv, "ROUNDS", 1000000, &rounds, &random))
        return EXIT_USAGE;

    static Instruction code[PROGRAMS][MAX_CODE];
    for (int i = 0; i < PROGRAMS; i++)
        assemble(programs[i].source, code[i]);

    static uint32_t memory[MEMORY_WORDS];
    uint64_t checksum = 0;
    for (size_t round = 0; round < rounds; round++) {
        for (int i = 0; i < PROGRAMS; i++) {
            uint32_t choices = programs[i].highest - programs[i].lowest + 1;
            uint32_t argument = programs[i].lowest + random_below(&random, choices);
            checksum = checksum_add(checksum, vm_run(code[i], memory, argument));
        }
    }
    checksum_print(checksum);
    return 0;
}
