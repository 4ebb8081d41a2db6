#include "standin/lent_strings.h"

#include <string.h>

__thread const char *noted_arguments[NOTED_ARGUMENTS];

/* It changes no argument and leaves no frame, so the probe sees its true caller. */
#if defined(__x86_64__) && defined(__LP64__)
#define RELAY                                         \
    "    endbr64\n"                                   \
    "    movq noted_arguments@gottpoff(%rip), %rax\n" \
    "    movq %rsi, %fs:(%rax)\n"                     \
    "    movq %rdx, %fs:8(%rax)\n"                    \
    "    movq %rcx, %fs:16(%rax)\n"                   \
    "    movq %r8, %fs:24(%rax)\n"                    \
    "    movq %r9, %fs:32(%rax)\n"                    \
    "    jmp *-8(%rdi)\n"
#elif defined(__aarch64__) && defined(__LP64__)
#define RELAY                                               \
    "    hint 34\n"                                         \
    "    mrs x16, tpidr_el0\n"                              \
    "    adrp x17, :gottprel:noted_arguments\n"             \
    "    ldr x17, [x17, #:gottprel_lo12:noted_arguments]\n" \
    "    add x16, x16, x17\n"                               \
    "    stp x1, x2, [x16]\n"                               \
    "    stp x3, x4, [x16, #16]\n"                          \
    "    str x5, [x16, #32]\n"                              \
    "    ldur x16, [x0, #-8]\n"                             \
    "    br x16\n"
#endif

#ifdef RELAY
#define HAS_RELAY true
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl lent_strings_relay\n"
        ".hidden lent_strings_relay\n"
        ".type lent_strings_relay, %function\n"
        "lent_strings_relay:\n"
        "    .cfi_startproc\n" RELAY "    .cfi_endproc\n"
        ".size lent_strings_relay, . - lent_strings_relay\n"
        ".popsection\n");
#else
#define HAS_RELAY false
void lent_strings_relay(void)
{
}
#endif

/* Whether it is made only of such words, each of which has a space on both sides. */
static bool consists_of(const char *type, size_t length, const char *words)
{
    char word[16] = " ";

    for (size_t at = 0, size; (at += strspn(type + at, " *")) < length; at += size) {
        size = strcspn(type + at, " *,");
        if (size > sizeof word - 3)
            return false;
        strcpy(mempcpy(word + 1, type + at, size), " ");
        if (!strstr(words, word))
            return false;
    }
    return true;
}

/* A type of any other name may be a structure or a float, and move the arguments after it. */
static bool takes_one_register(const char *type, size_t length)
{
    return !memchr(type, '<', length) &&
           (memchr(type, '*', length) ||
            consists_of(type, length,
                        " const signed unsigned char short int long bool _Bool size_t ssize_t "
                        "pid_t int8_t int16_t int32_t int64_t intptr_t uint8_t uint16_t uint32_t "
                        "uint64_t uintptr_t "));
}

static bool is_characters(const char *type, size_t length)
{
    const char *star = memchr(type, '*', length);

    return star && star == memrchr(type, '*', length) && consists_of(type, length, " const char ");
}

/* The signature alternates types and names, between commas. Gives how many it has found. */
static unsigned find_arguments(struct lent_strings *strings, const char *type)
{
    unsigned count = 0;

    for (uint8_t argument = 0; type && argument < NOTED_ARGUMENTS; argument++) {
        const size_t length = strcspn(type, ",");

        if (!type[length] || !takes_one_register(type, length))
            break;
        if (is_characters(type, length))
            strings->pairs[count++].argument = argument;
        type = strchr(type + length + 1, ',');
        type = type ? type + 1 : NULL;
    }
    return count;
}

bool lent_strings_guess(struct lent_strings *strings, const struct sillage_description *description,
                        const char *signature)
{
    const unsigned arguments = HAS_RELAY ? find_arguments(strings, signature) : 0;

    if (description->field_count > SILLAGE_MAX_FIELDS)
        return false;
    for (unsigned index = 0; index < description->field_count; index++) {
        const struct sillage_field *field = &description->fields[index];

        if (field->shape != SILLAGE_SHAPE_SINGLE || field->flags & SILLAGE_FIELD_BIG_ENDIAN ||
            (field->type == SILLAGE_TYPE_FLOAT && field->size == sizeof(float)))
            return false;
        if (field->type != SILLAGE_TYPE_STRING)
            continue;
        if (strings->count == arguments)
            return false;
        strings->pairs[strings->count++].value = (uint8_t)index;
    }
    return arguments && strings->count == arguments;
}
