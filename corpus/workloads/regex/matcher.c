/* A pattern compiler and a recursive, backtracking matcher. */
#include "matcher.h"

#include <stdint.h>
#include <string.h>

static void accept_range(Term *term, unsigned char first, unsigned char last) {
    for (int c = first; c <= last; c++)
        term->accepts[c] = true;
}

/* Reads a class from after its "[". Returns what follows its "]", or NULL. */
static const char *compile_class(Term *term, const char *p) {
    bool negated = *p == '^';
    for (p += negated; *p != ']';) {
        if (*p == '\0')
            return NULL;
        const char *last = p[1] == '-' && p[2] != ']' && p[2] != '\0' ? p + 2 : p;
        accept_range(term, *p, *last);
        p = last + 1;
    }
    /* No term accepts NUL, which is what stops a repeat at the end of the text. */
    for (int c = 1; negated && c < 256; c++)
        term->accepts[c] = !term->accepts[c];
    return p + 1;
}

static const char *compile_set(Term *term, const char *p) {
    if (*p == '[')
        return compile_class(term, p + 1);
    if (strchr("?*+", *p) || (*p == '\\' && p[1] == '\0'))
        return NULL;
    if (*p == '.') {
        accept_range(term, 1, 255);
    } else {
        p += *p == '\\';
        accept_range(term, *p, *p);
    }
    return p + 1;
}

bool regex_compile(Regex *regex, const char *pattern) {
    memset(regex, 0, sizeof *regex);
    const char *p = pattern;
    while (*p != '\0' && strcmp(p, "$") != 0) {
        if (regex->count == MAX_TERMS)
            return false;
        Term *term = &regex->terms[regex->count++];
        p = compile_set(term, p);
        if (!p)
            return false;
        term->least = *p == '?' || *p == '*' ? 0 : 1;
        term->most = *p == '+' || *p == '*' ? SIZE_MAX : 1;
        if (term->least != term->most)
            p++;
    }
    regex->ends_text = *p == '$';
    return true;
}

/* Matches the terms from index on at the start of text. Returns the end, or NULL. */
static const char *match_terms(const Regex *regex, int index, const char *text) {
    if (index == regex->count)
        return !regex->ends_text || *text == '\0' ? text : NULL;
    const Term *term = &regex->terms[index];
    size_t longest = 0;
    while (longest < term->most && term->accepts[(unsigned char)text[longest]])
        longest++;
    for (size_t taken = longest + 1; taken-- > term->least;) {
        const char *end = match_terms(regex, index + 1, text + taken);
        if (end)
            return end;
    }
    return NULL;
}

bool regex_search(const Regex *regex, const char *text, Span *match) {
    do {
        const char *end = match_terms(regex, 0, text);
        if (end) {
            *match = (Span){text, end};
            return true;
        }
    } while (*text++ != '\0');
    return false;
}
