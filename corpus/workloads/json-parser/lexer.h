/* Splits JSON text into tokens. */
#ifndef LEXER_H
#define LEXER_H

#include <stddef.h>

typedef enum {
    TOKEN_ERROR,
    TOKEN_END,
    TOKEN_OPEN_OBJECT,
    TOKEN_CLOSE_OBJECT,
    TOKEN_OPEN_ARRAY,
    TOKEN_CLOSE_ARRAY,
    TOKEN_COLON,
    TOKEN_COMMA,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_TRUE,
    TOKEN_FALSE,
    TOKEN_NULL,
} TokenKind;

/* A token's text points into the document. A string keeps its quotes and escapes. */
typedef struct {
    TokenKind kind;
    const char *text;
    size_t length;
} Token;

/* Returns the token at *cursor, in text that ends with a NUL, and moves past it. */
Token next_token(const char **cursor);

#endif
