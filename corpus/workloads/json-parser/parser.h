/* Parses JSON text into a tree. */
#ifndef PARSER_H
#define PARSER_H

#include "lexer.h"

#include <stdbool.h>

/* An object's children alternate between keys and values. */
typedef struct {
    Token token; /* a scalar, or the bracket that opens a container */
    size_t end;  /* the index after the node's last descendant */
} Node;

/* A tree holds its nodes in document order. A zeroed Tree is empty. */
typedef struct {
    Node *nodes;
    size_t count, capacity;
} Tree;

/* Replaces the contents of tree, and reports whether text is valid JSON.
 * The tree points into text. The caller frees tree->nodes. */
bool parse_json(const char *text, Tree *tree);

#endif
