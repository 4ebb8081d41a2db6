#include "views/text/name_finder.h"

void name_finder_start(struct name_finder *finder, const struct reader *reader)
{
    thread_names_read(reader, &finder->names);
    if (!finder->names.lives.count)
        return;
    finder->tids = allocate(reader_class_count(reader), sizeof *finder->tids);
    for (size_t i = 0; i < reader_class_count(reader); i++)
        finder->tids[i] =
            field_if(event_class_context(reader_class(reader, i), "vtid"), FIELD_INTEGER);
}

void name_finder_free(struct name_finder *finder)
{
    thread_names_free(&finder->names);
    free(finder->tids);
}

struct emitter_names name_finder_find(struct name_finder *finder, const struct ctf_event *event)
{
    const struct field *field = finder->tids ? finder->tids[event->class->index] : NULL;

    if (!field)
        return (struct emitter_names){0};

    const uint32_t tid = event_value(event, field)->integer;
    const struct thread_life *life = finder->life;

    if (!life || life->tid != tid || event->time >= life->until ||
        event->stream != finder->stream) {
        finder->life = life = thread_names_find(&finder->names, event, tid);
        finder->stream = event->stream;

        const struct thread_life *process =
            life ? thread_names_process(&finder->names, life, event->time) : NULL;
        finder->found =
            (struct emitter_names){process ? process->name : NULL, life ? life->name : NULL};
    }
    return finder->found;
}
