/* Compresses BYTES bytes of word-like text with LZ77 and then Huffman coding,
 * decompresses the result, and checks that it is the original. */
#include "codec.h"
#include "harness.h"

#include <string.h>

enum { VOCABULARY_BITS = 12, WORD_SIZE = 12 };

/* Word frequencies fall off roughly as in natural language. */
static Buffer generate_text(size_t size, Random *random) {
    static const char letters[] = "etaoinshrdlcumwfgypbvkjxqz";
    static struct {
        char text[WORD_SIZE];
        uint32_t length;
    } words[1 << VOCABULARY_BITS];
    for (int i = 0; i < 1 << VOCABULARY_BITS; i++) {
        uint32_t length = 2 + random_below(random, WORD_SIZE - 2);
        for (uint32_t j = 0; j < length; j++)
            words[i].text[j] = letters[random_below(random, 1 + random_below(random, 26))];
        words[i].text[length] = ' ';
        words[i].length = length + 1;
    }

    uint8_t *text = allocate(size + WORD_SIZE, 1);
    for (size_t position = 0; position < size;) {
        uint32_t commonest = 2u << random_below(random, VOCABULARY_BITS);
        uint32_t choice = random_below(random, commonest);
        memcpy(text + position, words[choice].text, WORD_SIZE);
        position += words[choice].length;
    }
    return (Buffer){text, size};
}

int main(int argc, char **argv) {
    size_t size;
    Random random;
    if (!parse_arguments(argc, argv, "BYTES", 500000000, &size, &random))
        return EXIT_USAGE;

    Buffer original = generate_text(size, &random);
    HuffmanTable table;
    Buffer matched = lz77_encode(original);
    Buffer packed = huffman_encode(matched, &table);
    Buffer unpacked = huffman_decode(packed, &table, matched.size);
    Buffer restored = lz77_decode(unpacked, size);
    if (memcmp(original.data, restored.data, size) != 0) {
        fputs("the round trip changed the text\n", stderr);
        return EXIT_FAILURE;
    }

    uint64_t checksum = 0;
    for (size_t i = 0; i < packed.size; i++)
        checksum = checksum_add(checksum, packed.data[i]);
    checksum_print(checksum);
    free(original.data);
    free(matched.data);
    free(packed.data);
    free(unpacked.data);
    free(restored.data);
    return 0;
}
