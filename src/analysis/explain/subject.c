#include "analysis/explain/subject.h"

#include "base/glob.h"
#include "base/hash.h"
#include "base/nearest.h"
#include "base/sorted.h"

#include <sys/param.h>

enum {
    SAMPLE_SIZE = 127,
    /* A subject of a later name costs one more reading. */
    MOST_SAMPLED_NAMES = 4096,
    /* A selection with fewer does not tell what is typical. */
    LEAST_SELECTED_PEERS = 4,
};

/* What one reading has seen of one name. */
struct candidate {
    const struct activity *activity;
    bool is_wanted, has_best, caused_save;
    struct instance_mark best;
    uint64_t whole_count;
    struct instance_mark *sample; /* a uniform one of the whole instances, or NULL */
};

struct subject_survey {
    const struct explain_request *request;
    const struct subject_choice *known; /* if set, only its name is of interest */
    struct analysis *analysis;
    VECTOR(struct candidate) candidates; /* by the index of their activity */
    size_t sampled_names;
};

/* A C++ function may be named without its parameters. */
static bool has_name(const struct activity *activity, const char *name)
{
    return glob_matches(name, activity->name, strlen(activity->name)) ||
           glob_matches(name, activity->name, strcspn(activity->name, "(")) ||
           strcmp(name, activity->name) == 0;
}

static bool is_wanted(const struct subject_survey *survey, const struct activity *activity)
{
    if (survey->known)
        return activity->kind == survey->known->kind &&
               strcmp(activity->name, survey->known->name) == 0;
    return survey->request->name ? has_name(activity, survey->request->name)
                                 : activity->kind != ACTIVITY_SYSCALL;
}

static struct candidate *candidate_of(struct subject_survey *survey,
                                      const struct activity *activity)
{
    while (survey->candidates.count <= activity->index)
        VECTOR_ADD(&survey->candidates);

    struct candidate *candidate = &survey->candidates.items[activity->index];
    if (!candidate->activity) {
        candidate->activity = activity;
        candidate->is_wanted = is_wanted(survey, activity);
        if (candidate->is_wanted && survey->sampled_names++ < MOST_SAMPLED_NAMES)
            candidate->sample = allocate(SAMPLE_SIZE, sizeof *candidate->sample);
    }
    return candidate;
}

static void add_to_sample(struct candidate *candidate, const struct instance_mark *mark)
{
    const uint64_t seen = candidate->whole_count++;
    const uint64_t place = seen < SAMPLE_SIZE ? seen : hash_pair(seen, SAMPLE_SIZE) % (seen + 1);

    if (candidate->sample && place < SAMPLE_SIZE)
        candidate->sample[place] = *mark;
}

/* Each channel reads the clock itself, so the trigger's times are only near the trace's. */
static bool caused_save(const struct analysis *analysis, const struct slice *slice)
{
    const struct save_cause *cause = save_causes_of_span(&analysis->saves, slice->activity);

    for (; cause; cause = cause->next_of_span) {
        const int64_t length = cause->end - cause->begin;

        if (cause->thread->own_tid == slice->thread->own_tid &&
            llabs(slice->begin - cause->begin) <= length / 8 &&
            slice->end >= cause->begin + length / 2)
            return true;
    }
    return false;
}

/* With a time, one that began at that very moment comes before those that were only open then. */
static bool is_better(const struct explain_request *request, const struct instance_mark *mark,
                      const struct instance_mark *best)
{
    if (request->has_time && (mark->begin == request->time) != (best->begin == request->time))
        return mark->begin == request->time;
    return mark->duration > best->duration;
}

static void on_slice(void *context, const struct slice *slice)
{
    struct subject_survey *survey = context;
    const struct explain_request *request = survey->request;

    if (slice->track > TRACK_SYSCALLS || slice->is_continued || slice->is_ambiguous)
        return;

    struct candidate *candidate = candidate_of(survey, slice->activity);
    const struct instance_mark mark = {slice->begin, slice->end, slice->duration,
                                       slice->thread->own_tid, !slice->is_whole};

    if (!candidate->is_wanted)
        return;
    if (slice->is_whole)
        add_to_sample(candidate, &mark);
    /* What a range has cut short would not be found again in a reading without it. */
    if ((!slice->is_whole && request->analysis.reading.has_range && !request->stays_in_range) ||
        (request->tid && request->tid != slice->thread->tid && request->tid != mark.own_tid) ||
        (request->has_time && (request->time < slice->begin || request->time > slice->end)))
        return;

    const bool is_cause = !request->has_time && caused_save(survey->analysis, slice);
    if (!candidate->has_best ||
        (is_cause != candidate->caused_save ? is_cause
                                            : is_better(request, &mark, &candidate->best))) {
        candidate->best = mark;
        candidate->has_best = true;
        candidate->caused_save = is_cause;
    }
}

static void ignore_event(void *context, const struct traced_thread *thread,
                         const struct class_info *info, const struct ctf_event *event)
{
    (void)context, (void)thread, (void)info, (void)event;
}

static void ignore_loss(void *context, int64_t begin, int64_t end)
{
    (void)context, (void)begin, (void)end;
}

static struct error *survey_run(struct subject_survey *survey, const struct analysis_request *what)
{
    const struct observer observer = {survey, .on_event = ignore_event, .on_slice = on_slice,
                                      .on_loss = ignore_loss};

    return analysis_run(what, &observer, &survey->analysis);
}

static void survey_free(struct subject_survey *survey)
{
    VECTOR_FOR_EACH(candidate, &survey->candidates)
        free(candidate->sample);
    VECTOR_FREE(&survey->candidates);
    if (survey->analysis)
        analysis_free(TAKE(survey->analysis));
}
#define AUTO_SURVEY __attribute__((cleanup(survey_free)))

static uint64_t median_of(const struct candidate *candidate)
{
    const struct histogram *durations = &candidate->activity->durations;

    return durations->count ? histogram_percentile(durations, 50) : candidate->best.duration;
}

static uint64_t excess_of(const struct candidate *candidate)
{
    return candidate->best.duration - MIN(median_of(candidate), candidate->best.duration);
}

/* Only the candidates of the highest standing compete. */
static int standing_of(const struct explain_request *request, const struct candidate *candidate)
{
    if (!candidate->has_best)
        return 0;

    const enum activity_kind kind = candidate->activity->kind;
    const bool is_meant =
        request->has_time ? candidate->best.begin == request->time : candidate->caused_save;
    return 1 + (kind != ACTIVITY_SYSCALL) + (kind == ACTIVITY_SPAN) + 3 * is_meant;
}

/*
 * The longest of all would be main(), or a span around the whole program. So it is the longest of
 * those that passed their own median by at least half as much as any did.
 */
static const struct candidate *find_winner(const struct subject_survey *survey)
{
    const struct candidate *winner = NULL;
    uint64_t greatest_excess = 0;
    int standing = 1;

    VECTOR_FOR_EACH(candidate, &survey->candidates)
        standing = MAX(standing, standing_of(survey->request, candidate));
    VECTOR_FOR_EACH(candidate, &survey->candidates) {
        if (standing_of(survey->request, candidate) == standing)
            greatest_excess = MAX(greatest_excess, excess_of(candidate));
    }
    VECTOR_FOR_EACH(candidate, &survey->candidates) {
        if (standing_of(survey->request, candidate) == standing &&
            excess_of(candidate) >= greatest_excess / 2 &&
            (!winner || candidate->best.duration > winner->best.duration))
            winner = candidate;
    }
    return winner;
}

static struct error *explain_absence(const struct subject_survey *survey)
{
    const struct explain_request *request = survey->request;
    struct nearest nearest = {.typed = request->name ?: ""};
    bool has_name = false;

    VECTOR_FOR_EACH(each, &survey->analysis->activities.all) {
        if ((*each)->kind > ACTIVITY_SYSCALL || !(*each)->count)
            continue;
        has_name |= is_wanted(survey, *each);
        nearest_offer(&nearest, (*each)->name);
    }
    if (has_name || request->analysis.choice || request->analysis.reading.has_range)
        return error_remedy(
            error_new("No instance of %s fits the selection",
                      request->name ?: "a span or a function"),
            "`sillage report` lists the slowest of each span, with their times and fields.");
    if (!request->name)
        return error_remedy(error_new("The trace has no spans and no function calls to explain"),
                            "Make spans of two events with --pair BEGIN,END, use sillage_span() in "
                            "the program, or record with --functions.");

    struct error *error = error_new("The trace has no span or function `%s`", request->name);
    if (!nearest.best && survey->analysis->activities.missing_symbols.count)
        return error_remedy(error, "%s.",
                            survey->analysis->activities.missing_symbols.items[0]->cause);
    return nearest.best ? error_remedy(error, "Did you mean `%s`?", nearest.best)
                        : error_remedy(error, "`sillage report` lists them.");
}

static uint64_t distance(uint64_t first, uint64_t second)
{
    return MAX(first, second) - MIN(first, second);
}

static int compare_distances(const void *left, const void *right, void *median)
{
    const struct instance_mark *a = left, *b = right;

    return COMPARE(distance(a->duration, *(uint64_t *)median),
                   distance(b->duration, *(uint64_t *)median))
               ?: COMPARE(a->begin, b->begin);
}

/* Takes no more than the middle third, so that among a few instances no other outlier is taken. */
static void choose_typical(const struct candidate *candidate, struct subject_choice *choice)
{
    const size_t count = MIN(candidate->whole_count, SAMPLE_SIZE);
    const size_t wanted = MIN(MAX(count / 3, 1), MOST_TYPICAL);
    uint64_t median = median_of(candidate);

    choice->peer_count = candidate->whole_count;
    qsort_r(candidate->sample, count, sizeof *candidate->sample, compare_distances, &median);
    for (size_t i = 0; i < count && choice->typical_count < wanted; i++) {
        const struct instance_mark *mark = &candidate->sample[i];

        if (mark->begin != choice->subject.begin || mark->own_tid != choice->subject.own_tid)
            choice->typical[choice->typical_count++] = *mark;
    }
}

struct analysis_request subject_surroundings(const struct explain_request *request)
{
    struct analysis_request everything = request->analysis;

    everything.choice = NULL;
    everything.reading.has_range &= request->stays_in_range;
    return everything;
}

struct error *subject_choose(const struct explain_request *request, struct subject_choice *choice)
{
    AUTO_SURVEY struct subject_survey survey = {.request = request};
    const struct analysis_request everything = subject_surroundings(request);
    const bool selects = request->analysis.choice ||
                         request->analysis.reading.has_range != everything.reading.has_range;

    TRY(survey_run(&survey, &request->analysis));

    const struct candidate *winner = find_winner(&survey);
    if (!winner)
        return explain_absence(&survey);
    *choice = (struct subject_choice){copy_string(winner->activity->name), winner->activity->kind,
                                      winner->best, .caused_save = winner->caused_save};
    if (winner->sample && (!selects || winner->whole_count >= LEAST_SELECTED_PEERS)) {
        choice->peers_are_selected = selects;
        choose_typical(winner, choice);
        return NULL;
    }
    survey_free(&survey);
    survey = (struct subject_survey){request, .known = choice};
    TRY(survey_run(&survey, &everything));
    VECTOR_FOR_EACH(candidate, &survey.candidates) {
        if (candidate->sample && !choice->typical_count)
            choose_typical(candidate, choice);
    }
    return NULL;
}
