#include "platform/trap/decode.h"

#include <string.h>

/* The operands of each opcode, one row for each high nibble:
 *   .  none            b  an 8-bit immediate     z  a 16- or 32-bit immediate   v  one as wide as the operand
 *   m  ModRM           B  ModRM and 'b'          Z  ModRM and 'z'               t  ModRM, and an immediate
 * for TEST j  an 8-bit branch J  a 32-bit branch        p  a prefix                    g  ModRM: INC, DEC,
 * CALL, JMP or PUSH x  leaves, with no operand; 1 and 4 leave with that many bytes              ?  refused */
// clang-format off
static const char one_byte[] =
    "mmmmbz??mmmmbz??" "mmmmbz??mmmmbz??" "mmmmbzp?mmmmbzp?" "mmmmbzp?mmmmbzp?"
    "????????????????" "................" "???mppp?zZbB????" "jjjjjjjjjjjjjjjj"
    "BZ?Bmmmmmmmm?m??" "..........?....." "????....bz......" "bbbbbbbbvvvvvvvv"
    "BB?x??BZ?.??x???" "mmmm????mmmmmmmm" "????????44?1????" "p?ppx.tt..??..mg";
static const char two_byte[] =
    "?????x?????x?m??" "mmmmmmmmmmmmmmmm" "????????mmmmmmmm" "?.??????????????"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.????mmmm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "??.mBm?????mBmmm" "mm?m??mmm?Bmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmm?";
// clang-format on
_Static_assert(sizeof one_byte == 257 && sizeof two_byte == 257, "one letter for each opcode");

enum { MAX_LENGTH = 15, OPERAND_SIZE_PREFIX = 0x66, ESCAPE = 0x0f, REX_WIDE = 8, XBEGIN_MODRM = 0xf8 };

static int32_t read_displacement(const uint8_t *code)
{
    int32_t value;
    memcpy(&value, code, sizeof value);
    return value;
}

/* Returns the place after the ModRM byte at `at` and all that it implies. */
static size_t skip_modrm(const uint8_t *code, size_t at, struct instruction *instruction)
{
    unsigned mode = code[at] >> 6, base = code[at] & 7;
    at++;
    if (mode == 3)
        return at;
    if (mode == 0 && base == 5) {
        instruction->kind = INSTRUCTION_RELATIVE;
        instruction->displacement_at = (uint8_t)at;
        instruction->displacement = read_displacement(code + at);
        return at + 4;
    }
    if (base == 4)
        base = code[at++] & 7;
    if (mode == 1)
        return at + 1;
    return mode == 2 || base == 5 ? at + 4 : at;
}

bool decode_instruction(const uint8_t *bytes, size_t available, struct instruction *instruction)
{
    /* Padded, so that reading ahead needs no checks. The length is checked at the end. */
    uint8_t code[2 * MAX_LENGTH + 2] = {0};
    available = MIN(available, MAX_LENGTH);
    memcpy(code, bytes, available);
    *instruction = (struct instruction){.kind = INSTRUCTION_PLAIN};

    size_t at = 0;
    bool narrow = false;
    while (one_byte[code[at]] == 'p')
        narrow |= code[at++] == OPERAND_SIZE_PREFIX;
    bool wide = (code[at] & 0xf0) == 0x40 && (code[at++] & REX_WIDE);
    bool escaped = code[at] == ESCAPE;
    at += escaped;
    uint8_t opcode = code[at++];
    char form = (escaped ? two_byte : one_byte)[opcode];

    size_t immediate = narrow && !wide ? 2 : 4;
    unsigned extension = code[at] >> 3 & 7;
    if (!escaped && (opcode == 0xc6 || opcode == 0xc7) && code[at] == XBEGIN_MODRM)
        return false;
    if (strchr("mBZtg", form))
        at = skip_modrm(code, at, instruction);
    if (form == 't' && extension < 2)
        form = opcode & 1 ? 'z' : 'b';

    switch (form) {
    case '.':
    case 'm':
    case 't':
        break;
    case 'b':
    case 'B':
        at += 1;
        break;
    case 'z':
    case 'Z':
        at += immediate;
        break;
    case 'v':
        at += wide ? 8 : immediate;
        break;
    case 'j':
    case 'J':
        if (narrow)
            return false;
        instruction->kind = INSTRUCTION_BRANCH;
        instruction->condition = opcode & 0xf;
        instruction->displacement = form == 'j' ? (int8_t)code[at] : read_displacement(code + at);
        at += form == 'j' ? 1 : 4;
        break;
    case 'g':
        if (extension >= 2 && extension != 6)
            instruction->kind = INSTRUCTION_FIXED;
        break;
    case 'x':
    case '1':
    case '4':
        if (narrow && !wide)
            return false;
        instruction->kind = INSTRUCTION_FIXED;
        at += form == 'x' ? 0 : (size_t)(form - '0');
        break;
    default:
        return false;
    }
    instruction->length = (uint8_t)at;
    return at <= available;
}
