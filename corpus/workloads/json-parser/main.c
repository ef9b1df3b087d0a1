/* Generates a JSON array of RECORDS nested objects, then tokenises and parses
 * it into a tree 40 times, so that parsing outweighs generating. */
#include "harness.h"
#include "parser.h"

enum { PASSES = 40, MAX_NESTING = 4 };

typedef struct {
    char *text;
    size_t length, capacity;
    Random random;
} Writer;

static void write_char(Writer *writer, char c) {
    if (writer->length == writer->capacity) {
        writer->capacity = writer->capacity ? 2 * writer->capacity : 4096;
        writer->text = require_memory(realloc(writer->text, writer->capacity));
    }
    writer->text[writer->length++] = c;
}

static void write_text(Writer *writer, const char *text) {
    while (*text)
        write_char(writer, *text++);
}

/* Writes from 1 to most characters of the alphabet that runs from first to last. */
static void write_run(Writer *writer, char first, char last, uint32_t most) {
    for (uint32_t n = 1 + random_below(&writer->random, most); n > 0; n--)
        write_char(writer, (char)(first + random_below(&writer->random, last - first + 1)));
}

static void write_string(Writer *writer, uint32_t words) {
    static const char *const escapes[] = {"\\n", "\\\"", "\\\\", "\\u00e9"};
    write_char(writer, '"');
    write_run(writer, 'a', 'z', 10);
    while (--words > 0) {
        uint32_t choice = random_below(&writer->random, 32);
        write_text(writer, choice < 4 ? escapes[choice] : " ");
        write_run(writer, 'a', 'z', 10);
    }
    write_char(writer, '"');
}

static void write_number(Writer *writer) {
    uint32_t form = random_below(&writer->random, 8);
    if (form == 0)
        write_char(writer, '-');
    write_run(writer, '1', '9', 6);
    if (form >= 5) {
        write_char(writer, '.');
        write_run(writer, '0', '9', 4);
    }
    if (form == 7) {
        write_text(writer, "e-");
        write_run(writer, '1', '9', 2);
    }
}

static void write_value(Writer *writer, int depth);

static void write_container(Writer *writer, bool is_object, uint32_t members, int depth) {
    write_char(writer, is_object ? '{' : '[');
    for (uint32_t i = 0; i < members; i++) {
        if (i > 0)
            write_text(writer, ", ");
        if (is_object) {
            write_string(writer, 1);
            write_text(writer, ": ");
        }
        write_value(writer, depth + 1);
    }
    write_char(writer, is_object ? '}' : ']');
}

static void write_value(Writer *writer, int depth) {
    static const char *const literals[] = {"true", "false", "null"};
    uint32_t choice = random_below(&writer->random, depth < MAX_NESTING ? 20 : 16);
    if (choice < 3)
        write_text(writer, literals[choice]);
    else if (choice < 9)
        write_number(writer);
    else if (choice < 16)
        write_string(writer, 1 + random_below(&writer->random, 5));
    else
        write_container(writer, choice < 18, random_below(&writer->random, 7), depth);
}

/* The caller frees the result. */
static char *generate_document(size_t records, Random random) {
    Writer writer = {.random = random};
    for (size_t i = 0; i < records; i++) {
        write_text(&writer, i == 0 ? "[\n  " : ",\n  ");
        write_container(&writer, true, 8, 1);
    }
    write_text(&writer, "\n]\n");
    write_char(&writer, '\0');
    return writer.text;
}

int main(int argc, char **argv) {
    size_t records;
    Random random;
    if (!parse_arguments(argc, argv, "RECORDS", 1000000, &records, &random))
        return EXIT_USAGE;

    char *document = generate_document(records, random);
    Tree tree = {0};
    uint64_t checksum = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        if (!parse_json(document, &tree)) {
            fputs("the generated document did not parse\n", stderr);
            return EXIT_FAILURE;
        }
        for (size_t i = 0; i < tree.count; i++) {
            const Node *node = &tree.nodes[i];
            uint64_t shape = (uint64_t)node->end << 16 | node->token.length << 4 | node->token.kind;
            checksum = checksum_add(checksum, shape);
        }
    }
    checksum_print(checksum);
    free(tree.nodes);
    free(document);
    return 0;
}
