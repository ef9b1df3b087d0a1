/* The dispatch loop. */
#include "vm.h"

enum { STACK_DEPTH = 64, VARIABLES = 26 };

uint32_t vm_run(const Instruction *code, uint32_t *memory, uint32_t argument) {
    uint32_t variables[VARIABLES] = {0};
    uint32_t stack[STACK_DEPTH] = {0, argument}; /* top rests on slot 0 when empty */
    uint32_t *top = stack + 1;
    const Instruction *returns[STACK_DEPTH] = {0};
    int calls = 0;

    for (const Instruction *next = code;;) {
        Instruction instruction = *next++;
        switch (instruction.opcode) {
        case OP_PUSH:
            *++top = instruction.operand;
            break;
        case OP_LOAD:
            *++top = variables[instruction.operand];
            break;
        case OP_STORE:
            variables[instruction.operand] = *top--;
            break;
        case OP_JUMP:
            next = code + instruction.operand;
            break;
        case OP_JZ:
            if (*top-- == 0)
                next = code + instruction.operand;
            break;
        case OP_CALL:
            returns[calls++] = next;
            next = code + instruction.operand;
            break;
        case OP_RET:
            next = returns[--calls];
            break;
        case OP_HALT:
            return *top;
        case OP_DUP:
            top[1] = top[0];
            top++;
            break;
        case OP_SWAP: {
            uint32_t under = top[-1];
            top[-1] = top[0];
            top[0] = under;
            break;
        }
        case OP_PEEK:
            *top = memory[*top];
            break;
        case OP_POKE:
            memory[top[-1]] = top[0];
            top -= 2;
            break;
        case OP_ADD: top--; top[0] += top[1]; break;
        case OP_SUB: top--; top[0] -= top[1]; break;
        case OP_MUL: top--; top[0] *= top[1]; break;
        case OP_MOD: top--; top[0] %= top[1]; break;
        case OP_AND: top--; top[0] &= top[1]; break;
        case OP_SHR: top--; top[0] >>= top[1]; break;
        case OP_LT:  top--; top[0] = top[0] < top[1]; break;
        }
    }
}
