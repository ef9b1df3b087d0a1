/* Each scan function returns the end of what it matched, or NULL for bad text. */
#include "lexer.h"

#include <ctype.h>
#include <string.h>

static const char *scan_escape(const char *p) {
    if (*p != 'u')
        return *p && strchr("\"\\/bfnrt", *p) ? p + 1 : NULL;
    for (int i = 1; i <= 4; i++)
        if (!isxdigit((unsigned char)p[i]))
            return NULL;
    return p + 5;
}

static const char *scan_string(const char *p) {
    for (p++; p && (unsigned char)*p >= ' ';) {
        if (*p == '"')
            return p + 1;
        p = *p == '\\' ? scan_escape(p + 1) : p + 1;
    }
    return NULL;
}

static const char *scan_digits(const char *p) {
    const char *start = p;
    while (*p >= '0' && *p <= '9')
        p++;
    return p > start ? p : NULL;
}

static const char *scan_number(const char *p) {
    if (*p == '-')
        p++;
    p = *p == '0' ? p + 1 : scan_digits(p);
    if (p && *p == '.')
        p = scan_digits(p + 1);
    if (p && (*p == 'e' || *p == 'E'))
        p = scan_digits(p[1] == '+' || p[1] == '-' ? p + 2 : p + 1);
    return p;
}

static const char *scan_word(const char *p, const char *word) {
    while (*word)
        if (*p++ != *word++)
            return NULL;
    return p;
}

Token next_token(const char **cursor) {
    const char *start = *cursor;
    while (*start == ' ' || *start == '\n' || *start == '\t' || *start == '\r')
        start++;

    TokenKind kind;
    const char *end = start + 1;
    switch (*start) {
    case '{':  kind = TOKEN_OPEN_OBJECT;  break;
    case '}':  kind = TOKEN_CLOSE_OBJECT; break;
    case '[':  kind = TOKEN_OPEN_ARRAY;   break;
    case ']':  kind = TOKEN_CLOSE_ARRAY;  break;
    case ':':  kind = TOKEN_COLON;        break;
    case ',':  kind = TOKEN_COMMA;        break;
    case '\0': kind = TOKEN_END;    end = start;                     break;
    case '"':  kind = TOKEN_STRING; end = scan_string(start);        break;
    case 't':  kind = TOKEN_TRUE;   end = scan_word(start, "true");  break;
    case 'f':  kind = TOKEN_FALSE;  end = scan_word(start, "false"); break;
    case 'n':  kind = TOKEN_NULL;   end = scan_word(start, "null");  break;
    default:   kind = TOKEN_NUMBER; end = scan_number(start);        break;
    }
    if (!end)
        return (Token){TOKEN_ERROR, start, 0};
    *cursor = end;
    return (Token){kind, start, (size_t)(end - start)};
}
