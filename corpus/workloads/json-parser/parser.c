/* Recursive descent with one token of lookahead. */
#include "parser.h"

#include "harness.h"

enum { MAX_DEPTH = 64 };

typedef struct {
    const char *cursor;
    Token lookahead;
    Tree *tree;
} Parser;

static bool parse_value(Parser *parser, int depth);

static bool accept(Parser *parser, TokenKind kind) {
    if (parser->lookahead.kind != kind)
        return false;
    parser->lookahead = next_token(&parser->cursor);
    return true;
}

/* Turns the lookahead into a node without children, and returns its index. */
static size_t take_node(Parser *parser) {
    Tree *tree = parser->tree;
    if (tree->count == tree->capacity) {
        tree->capacity = tree->capacity ? 2 * tree->capacity : 256;
        tree->nodes = require_memory(realloc(tree->nodes, tree->capacity * sizeof(Node)));
    }
    tree->nodes[tree->count] = (Node){parser->lookahead, tree->count + 1};
    parser->lookahead = next_token(&parser->cursor);
    return tree->count++;
}

static bool parse_key(Parser *parser) {
    if (parser->lookahead.kind != TOKEN_STRING)
        return false;
    take_node(parser);
    return accept(parser, TOKEN_COLON);
}

static bool parse_container(Parser *parser, TokenKind closer, int depth) {
    if (depth == MAX_DEPTH)
        return false;
    size_t index = take_node(parser);
    if (parser->lookahead.kind != closer) {
        do {
            if (closer == TOKEN_CLOSE_OBJECT && !parse_key(parser))
                return false;
            if (!parse_value(parser, depth + 1))
                return false;
        } while (accept(parser, TOKEN_COMMA));
    }
    parser->tree->nodes[index].end = parser->tree->count;
    return accept(parser, closer);
}

static bool parse_value(Parser *parser, int depth) {
    switch (parser->lookahead.kind) {
    case TOKEN_OPEN_OBJECT:
        return parse_container(parser, TOKEN_CLOSE_OBJECT, depth);
    case TOKEN_OPEN_ARRAY:
        return parse_container(parser, TOKEN_CLOSE_ARRAY, depth);
    case TOKEN_STRING:
    case TOKEN_NUMBER:
    case TOKEN_TRUE:
    case TOKEN_FALSE:
    case TOKEN_NULL:
        take_node(parser);
        return true;
    default:
        return false;
    }
}

bool parse_json(const char *text, Tree *tree) {
    tree->count = 0;
    Parser parser = {.cursor = text, .tree = tree};
    parser.lookahead = next_token(&parser.cursor);
    return parse_value(&parser, 0) && accept(&parser, TOKEN_END);
}
