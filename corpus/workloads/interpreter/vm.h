/* A stack machine over 32-bit unsigned integers. It trusts its programs:
 * nothing checks for stack overflow, a bad address or a zero divisor. */
#ifndef VM_H
#define VM_H

#include <stdint.h>

enum { MAX_CODE = 128, MEMORY_WORDS = 4096 };

typedef enum {
    OP_PUSH,  /* operand: a number */
    OP_LOAD,  /* operand: a variable, a to z */
    OP_STORE, /* operand: a variable */
    OP_JUMP,  /* operand: a label */
    OP_JZ,    /* operand: a label; pops, and jumps if that was zero */
    OP_CALL,  /* operand: a label */
    OP_RET,
    OP_HALT,
    OP_DUP,
    OP_SWAP,
    OP_PEEK, /* address -> the word there */
    OP_POKE, /* address word -> */
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_MOD,
    OP_AND,
    OP_SHR,
    OP_LT,
} Opcode;

typedef struct {
    Opcode opcode;
    uint32_t operand;
} Instruction;

/* Translates source into at most MAX_CODE instructions. Source is words
 * separated by spaces; a word that ends in a colon is a label. A mistake in it
 * ends the program. */
void assemble(const char *source, Instruction *code);

/* Runs code with argument on the stack, and returns the top of the stack at
 * OP_HALT. Variables start at zero; memory is kept between runs. */
uint32_t vm_run(const Instruction *code, uint32_t *memory, uint32_t argument);

#endif
