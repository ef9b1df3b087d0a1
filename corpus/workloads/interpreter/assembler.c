/* A two-pass assembler: the first pass finds the labels, the second uses them. */
#include "vm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LABELS = 16, WORD_SIZE = 16 };

static const char *const mnemonics[] = {
    [OP_PUSH] = "push", [OP_LOAD] = "load", [OP_STORE] = "store", [OP_JUMP] = "jump",
    [OP_JZ] = "jz",     [OP_CALL] = "call", [OP_RET] = "ret",     [OP_HALT] = "halt",
    [OP_DUP] = "dup",   [OP_SWAP] = "swap", [OP_PEEK] = "peek",   [OP_POKE] = "poke",
    [OP_ADD] = "add",   [OP_SUB] = "sub",   [OP_MUL] = "mul",     [OP_MOD] = "mod",
    [OP_AND] = "and",   [OP_SHR] = "shr",   [OP_LT] = "lt",
};

typedef struct {
    char name[WORD_SIZE];
    uint32_t address;
} Label;

static void fail(const char *problem, const char *word) {
    fprintf(stderr, "assembler: %s \"%s\"\n", problem, word);
    exit(EXIT_FAILURE);
}

/* Copies the next word of *source and returns its length, or 0 at the end. */
static size_t read_word(const char **source, char word[WORD_SIZE]) {
    *source += strspn(*source, " ");
    size_t length = strcspn(*source, " ");
    if (length >= WORD_SIZE)
        fail("word too long at", *source);
    memcpy(word, *source, length);
    word[length] = '\0';
    *source += length;
    return length;
}

static Opcode find_opcode(const char *word) {
    size_t opcode = 0;
    while (strcmp(mnemonics[opcode], word) != 0)
        if (++opcode == sizeof mnemonics / sizeof *mnemonics)
            fail("unknown instruction", word);
    return (Opcode)opcode;
}

static uint32_t resolve(Opcode opcode, const char *word, const Label *labels, int label_count) {
    if (opcode == OP_PUSH)
        return (uint32_t)strtoul(word, NULL, 10);
    if (opcode == OP_LOAD || opcode == OP_STORE)
        return (uint32_t)(word[0] - 'a');
    for (int i = 0; i < label_count; i++)
        if (strcmp(labels[i].name, word) == 0)
            return labels[i].address;
    fail("unknown label", word);
    return 0;
}

void assemble(const char *source, Instruction *code) {
    Label labels[MAX_LABELS];
    int label_count = 0;
    char operands[MAX_CODE][WORD_SIZE];
    uint32_t count = 0;

    char word[WORD_SIZE];
    for (size_t length; (length = read_word(&source, word)) > 0;) {
        if (label_count == MAX_LABELS || count == MAX_CODE)
            fail("program too long at", word);
        if (word[length - 1] == ':') {
            word[length - 1] = '\0';
            strcpy(labels[label_count].name, word);
            labels[label_count++].address = count;
            continue;
        }
        code[count] = (Instruction){find_opcode(word), 0};
        if (code[count].opcode <= OP_CALL && read_word(&source, operands[count]) == 0)
            fail("no operand for", word);
        count++;
    }

    for (uint32_t i = 0; i < count; i++)
        if (code[i].opcode <= OP_CALL)
            code[i].operand = resolve(code[i].opcode, operands[i], labels, label_count);
}
