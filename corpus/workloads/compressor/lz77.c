/* Greedy LZ77 with hash chains. The output is groups of eight items, each led
 * by a byte of flags. An item is a literal byte or, if its flag is set, a match:
 * one byte of length and two of distance. */
#include "codec.h"
#include "harness.h"

enum { MIN_MATCH = 4, MAX_MATCH = MIN_MATCH + 255, WINDOW = 1 << 15 };
enum { HASH_BITS = 14, MAX_PROBES = 32 };

/* Positions are stored plus one, so that zero ends a chain. */
typedef struct {
    uint32_t newest[1 << HASH_BITS];
    uint32_t older[WINDOW];
} Chains;

typedef struct {
    size_t length, distance;
} Match;

static uint32_t hash(const uint8_t *p) {
    uint32_t word = p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24;
    return word * 2654435761u >> (32 - HASH_BITS);
}

static void remember(Chains *chains, Buffer input, size_t position) {
    if (input.size - position < MIN_MATCH)
        return;
    uint32_t *newest = &chains->newest[hash(input.data + position)];
    chains->older[position % WINDOW] = *newest;
    *newest = (uint32_t)position + 1;
}

static Match longest_match(const Chains *chains, Buffer input, size_t position) {
    Match best = {0, 0};
    size_t limit = input.size - position < MAX_MATCH ? input.size - position : MAX_MATCH;
    if (limit < MIN_MATCH)
        return best;
    const uint8_t *here = input.data + position;
    uint32_t link = chains->newest[hash(here)];
    for (int probe = 0; probe < MAX_PROBES && link != 0; probe++) {
        size_t candidate = link - 1;
        if (position - candidate >= WINDOW)
            break;
        size_t length = 0;
        while (length < limit && input.data[candidate + length] == here[length])
            length++;
        if (length > best.length)
            best = (Match){length, position - candidate};
        link = chains->older[candidate % WINDOW];
    }
    return best;
}

Buffer lz77_encode(Buffer input) {
    Chains *chains = allocate(1, sizeof *chains);
    Buffer output = {allocate(input.size + input.size / 8 + 1, 1), 0};
    for (size_t position = 0; position < input.size;) {
        uint8_t *flags = &output.data[output.size++];
        for (int item = 0; item < 8 && position < input.size; item++) {
            Match match = longest_match(chains, input, position);
            size_t end = position + 1;
            if (match.length >= MIN_MATCH) {
                *flags |= 1 << item;
                output.data[output.size++] = (uint8_t)(match.length - MIN_MATCH);
                output.data[output.size++] = (uint8_t)match.distance;
                output.data[output.size++] = (uint8_t)(match.distance >> 8);
                end = position + match.length;
            } else {
                output.data[output.size++] = input.data[position];
            }
            while (position < end)
                remember(chains, input, position++);
        }
    }
    free(chains);
    return output;
}

Buffer lz77_decode(Buffer input, size_t decoded_size) {
    uint8_t *output = allocate(decoded_size, 1);
    const uint8_t *next = input.data;
    for (size_t position = 0; position < decoded_size;) {
        uint8_t flags = *next++;
        for (int item = 0; item < 8 && position < decoded_size; item++) {
            if (flags >> item & 1) {
                size_t end = position + next[0] + MIN_MATCH;
                size_t distance = next[1] | next[2] << 8;
                next += 3;
                /* Not memcpy: a match may overlap its own output. */
                for (; position < end; position++)
                    output[position] = output[position - distance];
            } else {
                output[position++] = *next++;
            }
        }
    }
    return (Buffer){output, decoded_size};
}
