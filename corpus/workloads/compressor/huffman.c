/* Canonical Huffman coding of bytes, most significant bit first. */
#include "codec.h"
#include "harness.h"

/* A longer code would need an input of over 10^11 bytes. */
enum { SYMBOLS = 256, MAX_LENGTH = 56 };

/* Removes the lightest node that has any weight and returns it, or -1. */
static int take_lightest(size_t *weights, int nodes, size_t *total) {
    int lightest = -1;
    for (int i = 0; i < nodes; i++)
        if (weights[i] > 0 && (lightest < 0 || weights[i] < weights[lightest]))
            lightest = i;
    if (lightest >= 0) {
        *total += weights[lightest];
        weights[lightest] = 0;
    }
    return lightest;
}

static void choose_lengths(Buffer input, HuffmanTable *table) {
    size_t weights[2 * SYMBOLS] = {0};
    int parents[2 * SYMBOLS] = {0}; /* 0 is a leaf's index, so it can mean "none" */
    for (size_t i = 0; i < input.size; i++)
        weights[input.data[i]]++;

    /* The first parent is made even for a lone symbol, to give it one bit. */
    for (int parent = SYMBOLS; weights[parent - 1] < input.size || parent == SYMBOLS; parent++) {
        for (int i = 0; i < 2; i++) {
            int child = take_lightest(weights, parent, &weights[parent]);
            if (child >= 0)
                parents[child] = parent;
        }
    }

    for (int symbol = 0; symbol < SYMBOLS; symbol++) {
        table->lengths[symbol] = 0;
        for (int node = parents[symbol]; node != 0; node = parents[node])
            table->lengths[symbol]++;
    }
}

/* The symbols in the order of their codes, and how many have each length. */
typedef struct {
    uint8_t symbols[SYMBOLS];
    unsigned counts[MAX_LENGTH + 1];
    uint64_t codes[SYMBOLS];
} Codebook;

static Codebook make_codebook(const HuffmanTable *table) {
    Codebook book = {0};
    uint64_t code = 0;
    int rank = 0;
    for (int length = 1; length <= MAX_LENGTH; length++, code <<= 1) {
        for (int symbol = 0; symbol < SYMBOLS; symbol++) {
            if (table->lengths[symbol] == length) {
                book.symbols[rank++] = (uint8_t)symbol;
                book.counts[length]++;
                book.codes[symbol] = code++;
            }
        }
    }
    return book;
}

Buffer huffman_encode(Buffer input, HuffmanTable *table) {
    choose_lengths(input, table);
    Codebook book = make_codebook(table);

    /* An optimal code is no longer than eight bits a byte. */
    Buffer output = {allocate(input.size, 1), 0};
    uint64_t bits = 0;
    int pending = 0;
    for (size_t i = 0; i < input.size; i++) {
        uint8_t symbol = input.data[i];
        bits = bits << table->lengths[symbol] | book.codes[symbol];
        for (pending += table->lengths[symbol]; pending >= 8; pending -= 8)
            output.data[output.size++] = (uint8_t)(bits >> (pending - 8));
    }
    if (pending > 0)
        output.data[output.size++] = (uint8_t)(bits << (8 - pending));
    return output;
}

Buffer huffman_decode(Buffer input, const HuffmanTable *table, size_t decoded_size) {
    Codebook book = make_codebook(table);
    uint8_t *output = allocate(decoded_size, 1);
    size_t bit = 0;
    for (size_t i = 0; i < decoded_size; i++) {
        /* offset is the code read so far, less the first code of its length. */
        unsigned offset = 0, rank = 0;
        for (int length = 1;; length++) {
            offset = offset << 1 | (input.data[bit / 8] >> (7 - bit % 8) & 1);
            bit++;
            if (offset < book.counts[length])
                break;
            offset -= book.counts[length];
            rank += book.counts[length];
        }
        output[i] = book.symbols[rank + offset];
    }
    return (Buffer){output, decoded_size};
}
