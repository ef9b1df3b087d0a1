/* Searches each of LINES random lines, shaped like those of a log, for sixteen
 * regular expressions. */
#include "harness.h"
#include "matcher.h"

static const char *const patterns[] = {
    "[a-z.]+@[a-z]+\\.[a-z]+",
    "[0-9]+\\.[0-9]+\\.[0-9]+\\.[0-9]+",
    "[A-Z]+: .*[0-9] $",
    "\"[^\"]*\"",
    "/[a-z/]+\\.[ch]",
    "[a-z]+=-?[0-9]+",
    "[a-z]*[aeiou][aeiou][a-z]*s ",
    "q.*u.*z",
    "[0-9]+:[0-9]+:[0-9]+",
    "ERROR: .*ERROR:",
    "[a-z]+ [a-z]+ [a-z]+ [0-9]",
    "[^ ]+/[^ ]+ $",
    "[a-z]*th[a-z]*",
    "=[0-9]+ .*=-[0-9]+",
    "[a-f0-9][a-f0-9][a-f0-9][a-f0-9]+",
    ".*@.*/",
};

/* In a field, "a" stands for a random word and "0" for a random number. */
static const char *const fields[] = {
    "a", "a", "a", "a", "a", "a", "0", "a=0", "a=-0", "a.a@a.a",
    "0.0.0.0", "0:0:0", "/a/a.c", "/a/a/a", "\"a a\"", "ERROR:",
};

enum { PATTERNS = sizeof patterns / sizeof *patterns, FIELDS = sizeof fields / sizeof *fields };
enum { FIELDS_PER_LINE = 8, MAX_FIELD = 40 };

static void generate_line(char *line, Random *random) {
    for (int i = 0; i < FIELDS_PER_LINE; i++) {
        for (const char *p = fields[random_below(random, FIELDS)]; *p; p++) {
            if (*p != 'a' && *p != '0') {
                *line++ = *p;
                continue;
            }
            bool is_word = *p == 'a';
            for (uint32_t n = 1 + random_below(random, is_word ? 9 : 3); n > 0; n--)
                *line++ = (char)(*p + random_below(random, is_word ? 26 : 10));
        }
        *line++ = ' ';
    }
    *line = '\0';
}

int main(int argc, char **argv) {
    size_t lines;
    Random random;
    if (!parse_arguments(argc, argv, "LINES", 100000000, &lines, &random))
        return EXIT_USAGE;

    static Regex regexes[PATTERNS];
    for (int i = 0; i < PATTERNS; i++) {
        if (!regex_compile(&regexes[i], patterns[i])) {
            fprintf(stderr, "bad pattern: %s\n", patterns[i]);
            return EXIT_FAILURE;
        }
    }

    uint64_t checksum = 0;
    for (size_t n = 0; n < lines; n++) {
        char line[FIELDS_PER_LINE * MAX_FIELD + 1];
        generate_line(line, &random);
        for (int i = 0; i < PATTERNS; i++) {
            Span match;
            uint64_t where = 0;
            if (regex_search(&regexes[i], line, &match))
                where = (uint64_t)(match.start - line) << 16 | (uint64_t)(match.end - line);
            checksum = checksum_add(checksum, where);
        }
    }
    checksum_print(checksum);
    return 0;
}
