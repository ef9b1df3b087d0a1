/* Regular expressions of literals, ".", classes such as [a-z_] and [^0-9], the
 * greedy repeats "?", "*" and "+", and a final "$". A backslash makes the next
 * character a literal. There are no groups or alternatives. */
#ifndef MATCHER_H
#define MATCHER_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_TERMS = 24 };

/* A term matches from least to most characters of a set. */
typedef struct {
    bool accepts[256];
    size_t least, most;
} Term;

typedef struct {
    Term terms[MAX_TERMS];
    int count;
    bool ends_text;
} Regex;

typedef struct {
    const char *start, *end;
} Span;

/* Reports whether pattern is valid. */
bool regex_compile(Regex *regex, const char *pattern);

/* Finds the leftmost match in text, and reports whether there is one. */
bool regex_search(const Regex *regex, const char *text, Span *match);

#endif
