#include "sources/sample/machine_code.h"

#include "sources/sample/processes.h"

#include <sys/param.h>

enum {
    PROLOGUE_SIZE = 64,
    MOST_CODE = 16 << 10,
    PROBED_PAGE = 4096,
};

static uint64_t read_pointer(uint32_t tid, uint64_t address)
{
    uint64_t pointer = 0;

    process_read(tid, address, &pointer, sizeof pointer);
    return pointer;
}

/* The start of a function, with zeros after it so that no instruction is read past the end. */
struct code_copy {
    union {
        uint8_t bytes[MOST_CODE + 16];
        uint32_t words[MOST_CODE / 4];
    };
    size_t size;
};

static void copy_code(uint32_t tid, uint64_t start, uint64_t size, struct code_copy *copy)
{
    copy->size = process_read(tid, start, copy->bytes, MIN(size, MOST_CODE));
    memset(copy->bytes + copy->size, 0, sizeof copy->bytes - MOST_CODE);
}

#ifdef __x86_64__

static int32_t number_at(const uint8_t *code)
{
    int32_t number;

    memcpy(&number, code, sizeof number);
    return number;
}

#define STARTS_WITH(code, text) (memcmp(code, text, sizeof(text) - 1) == 0)

/* A PLT's entry is `jmp *slot(%rip)`, perhaps after `endbr64` and with the prefix `bnd`. */
static uint64_t past_linker_stub(uint32_t tid, uint64_t address)
{
    uint8_t bytes[16] = {0};
    const uint8_t *code = bytes;

    process_read(tid, address, bytes, sizeof bytes);
    code += STARTS_WITH(code, "\xf3\x0f\x1e\xfa") ? 4 : 0;
    code += *code == 0xf2;
    return STARTS_WITH(code, "\xff\x25")
               ? read_pointer(tid, address + (code + 6 - bytes) + number_at(code + 2))
               : address;
}

/* Of the instruction `call *OPERAND` that starts here, or 0 if none does. */
static size_t indirect_call_size(const uint8_t *code, size_t room)
{
    const unsigned mode = code[1] >> 6, base = code[1] & 7;
    const bool has_index = mode != 3 && base == 4;

    if (code[0] != 0xff || (code[1] & 0x38) != 0x10 || (has_index && room < 3))
        return 0;

    const bool is_absolute = !mode && (has_index ? code[2] & 7 : base) == 5;
    return 2 + has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

bool code_follows_call(uint32_t tid, uint64_t return_address, uint64_t *callee)
{
    uint8_t code[7];
    const uint8_t *const end = code + sizeof code;

    *callee = 0;
    if (process_read(tid, return_address - sizeof code, code, sizeof code) != sizeof code)
        return false;
    for (size_t size = 2; size <= sizeof code; size++) {
        if (indirect_call_size(end - size, size) == size)
            return true;
    }
    if (end[-5] == 0xe8)
        *callee = past_linker_stub(tid, return_address + number_at(end - 4));
    return end[-5] == 0xe8;
}

bool code_leads_to(uint32_t tid, struct code_span function, uint64_t target)
{
    (void)tid;
    (void)function;
    (void)target;
    return false;
}

bool code_grows_frame(uint32_t tid, struct code_span function)
{
    struct code_copy copy;

    copy_code(tid, function.start, function.size, &copy);
    for (const uint8_t *code = copy.bytes; code < copy.bytes + copy.size; code++) {
        /* `sub REGISTER, %rsp`, or `mov REGISTER, %rsp` from any but %rbp. */
        if ((code[0] & 0xfb) == 0x48 && (code[1] == 0x29 || code[1] == 0x89) &&
            (code[2] & 0xc7) == 0xc4 && !STARTS_WITH(code, "\x48\x89\xec"))
            return true;
    }
    return false;
}

uint64_t code_least_frame_size(uint32_t tid, struct code_span function, uint64_t pc)
{
    struct code_copy copy;

    copy_code(tid, function.start, pc - function.start, &copy);

    const uint8_t *start = memmem(copy.bytes, copy.size, "\x48\x89\xe5", 3); /* mov %rsp, %rbp */
    const uint8_t *end = start ? MIN(start + PROLOGUE_SIZE, copy.bytes + copy.size) : NULL;
    bool is_in_loop = false;
    uint64_t total = 0;

    /* Against stack clashes, a large frame grows a page at a time: in a loop, down to %r11. */
    for (const uint8_t *code = start; code != end; code++) {
        if (STARTS_WITH(code, "\x48\x83\xec") && code[3] < 0x80) /* sub $N, %rsp */
            return total + code[3];
        if (STARTS_WITH(code, "\x48\x83\xc4\x80")) /* add $-128, %rsp */
            return total + 128;
        if (STARTS_WITH(code, "\x48\x81\xec")) { /* sub $N, %rsp */
            total += is_in_loop ? 0 : number_at(code + 3);
            is_in_loop = false;
            if (number_at(code + 3) != PROBED_PAGE)
                return total;
        } else if (STARTS_WITH(code, "\x4c\x8d\x9c\x24")) { /* lea -N(%rsp), %r11 */
            total -= number_at(code + 4);
            is_in_loop = true;
        } else if (STARTS_WITH(code, "\x49\x81\xeb")) { /* sub $N, %r11 */
            total += number_at(code + 3);
            is_in_loop = true;
        }
    }
    return total;
}

#else

static int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

/* A PLT's entry is `adrp x16, PAGE` and `ldr x17, [x16, SLOT]`, perhaps after `bti c`. */
static uint64_t past_linker_stub(uint32_t tid, uint64_t address)
{
    uint32_t words[3] = {0};

    process_read(tid, address, words, sizeof words);

    const unsigned first = words[0] == 0xd503245f;
    const uint32_t page = words[first], load = words[first + 1];
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return address;

    const int64_t pages = signed_bits(page, 5, 19) * 4 + (page >> 29 & 3);
    return read_pointer(tid, ((address + 4 * first) / PROBED_PAGE + pages) * PROBED_PAGE +
                                 (uint64_t)(load >> 10 & 0xfff) * 8);
}

bool code_follows_call(uint32_t tid, uint64_t return_address, uint64_t *callee)
{
    uint32_t word = 0;

    *callee = 0;
    if (return_address % 4 == 0)
        process_read(tid, return_address - 4, &word, sizeof word);
    if (word >> 26 == 0x25) /* bl */
        *callee = past_linker_stub(tid, return_address - 4 + signed_bits(word, 0, 26) * 4);
    return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000; /* blr, signed or not */
}

bool code_leads_to(uint32_t tid, struct code_span function, uint64_t target)
{
    struct code_copy copy;

    copy_code(tid, function.start, function.size, &copy);
    for (size_t at = 0; at < copy.size / 4; at++) {
        const uint64_t goal = function.start + 4 * (at + signed_bits(copy.words[at], 0, 26));

        if ((copy.words[at] >> 26 & 0x1f) == 5 &&
            goal - function.start >= function.size && /* b, bl */
            past_linker_stub(tid, goal) == target)
            return true;
    }
    return false;
}

bool code_grows_frame(uint32_t tid, struct code_span function)
{
    struct code_copy copy;

    copy_code(tid, function.start, function.size, &copy);
    for (size_t at = 0; at < copy.size / 4; at++) {
        /* `sub sp, sp, REGISTER`, or `mov sp, REGISTER` from any but x29. */
        if ((copy.words[at] & 0xffe0ffff) == 0xcb2063ff ||
            ((copy.words[at] & 0xfffffc1f) == 0x9100001f && copy.words[at] != 0x910003bf))
            return true;
    }
    return false;
}

uint64_t code_least_frame_size(uint32_t tid, struct code_span function, uint64_t pc)
{
    struct code_copy copy;
    size_t end = SIZE_MAX;
    uint64_t total = 0;

    copy_code(tid, function.start, pc - function.start, &copy);
    for (size_t at = 0; at < MIN(copy.size / 4, end); at++) {
        const uint32_t word = copy.words[at];
        const bool sets_frame = (word & 0xff8003ff) == 0x910003fd; /* add x29, sp, N */
        const bool grows = end != SIZE_MAX && (word & 0xff8003ff) == 0xd10003ff; /* sub sp, sp, N */

        if (sets_frame)
            end = at + PROLOGUE_SIZE / 4;
        if (sets_frame || grows)
            total += (uint64_t)(word >> 10 & 0xfff) << (word >> 22 & 1) * 12;
    }
    return total;
}

#endif
