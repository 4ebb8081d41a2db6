#include "shared/stack_table.h"

#include "base/hash.h"
#include "shared/ring/layout.h"

enum {
    /* A small hash table is tried first, so that a program with few stacks touches few pages. */
    FIRST_SLOTS = 4096,
    STEPS_IN_FIRST = 2,
    SLOTS_FOR_EACH = 2,
    /* Half the slots stay free, so only a tampered table has a run this long. */
    MOST_STEPS = 256,
    FRAMES_WHEN_CROWDED = 4,
};

uint64_t stack_table_size(uint32_t capacity)
{
    return sizeof(struct stack_memory) + FIRST_SLOTS * sizeof(uint64_t) +
           (uint64_t)capacity * (sizeof(struct stack_entry) + SLOTS_FOR_EACH * sizeof(uint64_t));
}

uint64_t stack_file_number(const char *description)
{
    return hash_bytes(description, strlen(description)) | STACK_FIRST_NUMBER;
}

/* It holds the number of a published entry, or 0. */
static inline uint64_t *slot_at(const struct stack_table *table, uint64_t number, uint32_t step)
{
    uint64_t *const slots = (uint64_t *)&table->memory->entries[table->capacity];
    const uint32_t at = (uint32_t)(number >> 36) + step;

    return step < STEPS_IN_FIRST
               ? &slots[at % FIRST_SLOTS]
               : &slots[FIRST_SLOTS + (at & (SLOTS_FOR_EACH * table->capacity - 1))];
}

bool stack_table_has(const struct stack_table *table, uint64_t number)
{
    for (uint32_t step = 0; step < MOST_STEPS; step++) {
        const uint64_t found = LOAD(slot_at(table, number, step), ACQUIRE);

        if (found == number || !found)
            return found;
    }
    return false;
}

/* Takes `amount` from a counter that stops at `limit`. */
static bool take(uint32_t *counter, uint32_t amount, uint32_t limit, uint32_t *taken)
{
    *taken = LOAD(counter, RELAXED);
    do {
        if (*taken > limit - amount)
            return false;
    } while (!CAS(counter, taken, *taken + amount, SEQ_CST, RELAXED));
    return true;
}

/* Two processes may each publish the same entry, which costs only the room. */
static bool publish(const struct stack_table *table, const struct stack_entry *model)
{
    uint32_t index;

    if (!take(&table->memory->count, 1, table->capacity, &index))
        return false;

    struct stack_entry *entry = &table->memory->entries[index];
    entry->caller = model->caller;
    entry->file = model->file;
    entry->offset = model->offset;
    STORE(&entry->number, model->number, RELEASE);
    for (uint32_t step = 0; step < MOST_STEPS; step++) {
        if (CAS(slot_at(table, model->number, step), &(uint64_t){0}, model->number, RELEASE,
                RELAXED))
            break;
    }
    return true;
}

static bool add_file(const struct stack_table *table, const struct stack_file *file)
{
    if (stack_table_has(table, file->number))
        return true;

    const size_t length = strlen(file->description);
    uint32_t place;
    if (length > STACK_LONGEST_DESCRIPTION ||
        !take(&table->memory->text_used, length, STACK_TEXT_SIZE, &place))
        return false;
    memcpy(&table->memory->text[place], file->description, length);
    return publish(table, &(struct stack_entry){file->number, STACK_TABLE_FULL, place, length});
}

static inline uint64_t number_of_file(const struct found_stack *stack, struct stack_frame frame)
{
    return frame.file == STACK_NO_FILE ? 0 : stack->files[frame.file].number;
}

uint64_t stack_whole_number(const struct found_stack *stack)
{
    uint64_t number = stack->is_cut ? STACK_CUT : STACK_NONE;

    for (size_t at = stack->count; at--;)
        number = stack_number(number, number_of_file(stack, stack->frames[at]),
                              stack->frames[at].offset);
    return number;
}

/* Outermost first, so that whoever finds a number can count on its callers. */
static __attribute__((noinline)) uint64_t add_frames(const struct stack_table *table,
                                                     struct found_stack stack)
{
    if (stack_table_count(table) > table->capacity / 4 * 3 && stack.count > FRAMES_WHEN_CROWDED) {
        stack.count = FRAMES_WHEN_CROWDED;
        stack.is_cut = true;
    }

    uint64_t caller = stack.is_cut ? STACK_CUT : STACK_NONE;
    for (size_t at = stack.count; at--;) {
        const struct stack_frame frame = stack.frames[at];
        const uint64_t file = number_of_file(&stack, frame);
        const struct stack_entry entry = {stack_number(caller, file, frame.offset), caller, file,
                                          frame.offset};

        if (!stack_table_has(table, entry.number) &&
            !((!file || add_file(table, &stack.files[frame.file])) && publish(table, &entry)))
            return STACK_TABLE_FULL;
        caller = entry.number;
    }
    return caller;
}

uint64_t stack_table_add(const struct stack_table *table, const struct found_stack *stack)
{
    const uint64_t number = stack_whole_number(stack);

    return !stack->count || stack_table_has(table, number) ? number : add_frames(table, *stack);
}

uint32_t stack_table_count(const struct stack_table *table)
{
    const uint32_t count = LOAD(&table->memory->count, SEQ_CST);

    return count < table->capacity ? count : table->capacity;
}

bool stack_table_read(const struct stack_table *table, uint32_t index, struct stack_entry *entry)
{
    const struct stack_entry *shared = &table->memory->entries[index];

    entry->number = LOAD(&shared->number, ACQUIRE);
    entry->caller = LOAD(&shared->caller, RELAXED);
    entry->file = LOAD(&shared->file, RELAXED);
    entry->offset = LOAD(&shared->offset, RELAXED);
    return entry->number &&
           (entry->caller != STACK_TABLE_FULL || (entry->offset <= STACK_LONGEST_DESCRIPTION &&
                                                  entry->file <= STACK_TEXT_SIZE - entry->offset));
}
