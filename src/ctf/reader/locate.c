/* Finds the integer that is a sequence's length or a variant's tag. */
#include "ctf/reader/compiler.h"

/* Only members that are compiled are counted, so a path cannot lead to a later field. */
static struct field *member_named(struct compiler *compiler, const struct field *compound,
                                  const char *name)
{
    const size_t cost = 1 + strlen(name) / 16;

    for (size_t i = compound->member_count; i-- && !compiler->error;) {
        compile_charge(compiler, 0, cost);
        if (strcmp(compound->members[i].name, name) == 0)
            return (struct field *)&compound->members[i];
    }
    return NULL;
}

static struct field *follow_path(struct compiler *compiler, struct field *field,
                                 const struct field_path *path)
{
    for (const char *const *name = path->names; field && *name; name++)
        field = member_named(compiler, field, *name);
    return field;
}

/* TSDL looks in each struct around the field, and then in each earlier root. */
static struct field *search_outwards(struct compiler *compiler, const struct enclosure *around,
                                     const struct field_path *path)
{
    struct field **roots = compiler->layout->roots, *found = NULL;

    if (path->root != ROOT_COUNT)
        return follow_path(compiler, roots[path->root], path);
    for (const struct enclosure *outer = around; outer && !found; outer = outer->outer) {
        if (outer->field->kind == FIELD_STRUCT)
            found = follow_path(compiler, outer->field, path);
        if (found && !found->slot_count)
            found = NULL;
    }
    for (int root = (int)around->root - 1; root >= 0 && !found; root--)
        found = follow_path(compiler, roots[root], path);
    return found;
}

static struct field *start_of(const struct compiler *compiler, const struct enclosure *around,
                              const struct field_path *path)
{
    unsigned levels_up = path->levels_up;

    if (path->root != ROOT_COUNT)
        return compiler->layout->roots[path->root];
    for (; around; around = around->outer) {
        if (around->field->kind == FIELD_STRUCT && !levels_up--)
            return around->field;
    }
    return NULL;
}

static const struct field *as_source(struct field *found)
{
    if (!found || found->kind != FIELD_INTEGER || !found->slot_count)
        return NULL;
    found->is_internal = false;
    return found;
}

static const struct field *follow_exactly(struct compiler *compiler, struct field *field,
                                          const char *const *names, struct field *user);

/*
 * Each option has the integer in a slot of its own. So steps are added that copy the one of the
 * option that was decoded into the slot of `user`, which has no value of its own yet.
 */
static const struct field *follow_each_option(struct compiler *compiler,
                                              const struct field *variant, const char *const *names,
                                              struct field *user)
{
    const size_t count = variant->is_optional ? 1 : variant->member_count;
    struct choice *choices = pool_adopt(&compiler->schema->pool, allocate(count, sizeof *choices));
    AUTO_FREE size_t *exits = allocate(count, sizeof *exits);
    const size_t at = compile_emit(compiler, (struct decode_step){.code = STEP_VARIANT,
                                                                  .source = variant->slot,
                                                                  .count = count,
                                                                  .choices = choices});

    for (size_t i = 0; i < count; i++) {
        choices[i] = (struct choice){i, 0, i, compiler->steps.count - at};

        const struct field *source =
            follow_exactly(compiler, (struct field *)&variant->members[i], names, user);
        compile_charge(compiler, 1, 0);
        if (!source || compiler->error)
            return NULL;
        compile_emit(compiler, (struct decode_step){
                                   .code = STEP_COPY, .slot = user->slot, .source = source->slot});
        exits[i] = compile_emit(compiler, (struct decode_step){.code = STEP_JUMP});
    }
    for (size_t i = 0; i < count; i++)
        compiler->steps.items[exits[i]].jump = compiler->steps.count - exits[i];
    return user;
}

/* In CTF 2 a path names only the members of structures, and passes through all else. */
static const struct field *follow_exactly(struct compiler *compiler, struct field *field,
                                          const char *const *names, struct field *user)
{
    while (field && field != user) {
        const bool is_around_user = !field->slot_count && field->member_count;

        if (field->kind == FIELD_STRUCT && *names)
            field = member_named(compiler, field, *names++);
        else if (field->kind != FIELD_STRUCT && is_around_user)
            field = (struct field *)&field->members[field->member_count - 1];
        else if (field->kind == FIELD_VARIANT)
            return follow_each_option(compiler, field, names, user);
        else
            return *names ? NULL : as_source(field);
    }
    return NULL;
}

const struct field *compile_locate(struct compiler *compiler, const struct enclosure *inside,
                                   const struct field_path *path)
{
    const struct field *found =
        path->is_exact
            ? follow_exactly(compiler, start_of(compiler, inside, path), path->names, inside->field)
            : as_source(search_outwards(compiler, inside, path));

    if (!found)
        compile_fail(compiler, "`%s` is not an integer that comes before its use", path->text);
    return found;
}
