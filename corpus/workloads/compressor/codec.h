/* Two stages of compression. Each function returns a new buffer, whose data
 * the caller frees. The decoders trust their input. */
#ifndef CODEC_H
#define CODEC_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *data;
    size_t size;
} Buffer;

/* The length in bits of each byte value's code; 0 for a value that never occurs. */
typedef struct {
    uint8_t lengths[256];
} HuffmanTable;

Buffer lz77_encode(Buffer input);
Buffer lz77_decode(Buffer input, size_t decoded_size);

/* Fills in table, which the decoder needs. The input must not be empty. */
Buffer huffman_encode(Buffer input, HuffmanTable *table);
Buffer huffman_decode(Buffer input, const HuffmanTable *table, size_t decoded_size);

#endif
