#include "cli/session/batch.h"

static bool is_already_so(int refusal)
{
    return refusal == REFUSED_CHANNEL_EXISTS || refusal == REFUSED_RULE_ENABLED ||
           refusal == REFUSED_CONTEXT_EXISTS || refusal == REFUSED_ALREADY_TRACKED ||
           refusal == REFUSED_NOT_TRACKED || refusal == REFUSED_TRACKING_ALL;
}

static struct error *apply_batch(struct session_config *config, void *data)
{
    struct batch *batch = data;

    for (size_t i = 0; i < batch->count; i++) {
        error_free(batch->skipped[i]);
        batch->skipped[i] = batch->apply(config, i, batch->data);
        if (batch->skipped[i] && !is_already_so(batch->skipped[i]->code))
            return TAKE(batch->skipped[i]);
    }
    return NULL;
}

struct error *batch_run(const struct arguments *arguments, struct batch *batch)
{
    batch->skipped = allocate(batch->count, sizeof *batch->skipped);
    TRY(choose_session(option_value(arguments, "session"), &batch->session));
    TRY(edit_session(batch->session, apply_batch, batch));
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->skipped[i]) {
            warn(batch->skipped[i]);
            batch->refusal = batch->skipped[i]->code;
        }
    }
    return NULL;
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; batch->skipped && i < batch->count; i++)
        error_free(batch->skipped[i]);
    free(batch->skipped);
}
