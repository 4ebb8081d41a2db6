#include "sources/patch/planner/x86_64_forms.h"

enum {
    /* In a branch: the rest is the number of a form, and not of a node. */
    IS_FORM = 1 << 15,
    /* Of either. Past this nothing more is remembered, so any file takes at most 16 MiB. */
    MOST_KNOWN = IS_FORM,
};

/* Heads lead through a tree, a byte at a time. No head is the start of another. */
struct form_node {
    uint16_t branches[UINT8_MAX + 1]; /* 0 where nothing is known, as none leads to the root */
};

static struct form_node nodes[MOST_KNOWN];
static struct instruction_form forms[MOST_KNOWN];
static size_t node_count = 1, form_count;

const struct instruction_form *instruction_form_find(const uint8_t *bytes, size_t size)
{
    uint16_t branch = 0;

    for (size_t at = 0; at < size && (branch = nodes[branch].branches[bytes[at]]); at++) {
        if (branch & IS_FORM)
            return &forms[branch - IS_FORM];
    }
    return NULL;
}

void instruction_form_add(const uint8_t *head, size_t head_size,
                          const struct instruction_form *form)
{
    uint16_t *branch = &nodes->branches[*head];

    if (form_count == MOST_KNOWN || node_count + head_size > MOST_KNOWN)
        return;
    for (size_t at = 1; at < head_size && !(*branch & IS_FORM); at++) {
        *branch = *branch ?: node_count++;
        branch = &nodes[*branch].branches[head[at]];
    }
    if (*branch)
        return;
    forms[form_count] = *form;
    *branch = IS_FORM + form_count++;
}
