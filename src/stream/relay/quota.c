#include "stream/relay/quota.h"

#include "base/starts_with.h"
#include "base/units.h"
#include "shared/ring/clock.h"

#include <fnmatch.h>
#include <fts.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    /* A host that is forgotten is measured again when it comes back. */
    MOST_HOSTS = 8192,
    /* A host that stays at its quota costs the others no more than a twentieth of the time. */
    REST_FOR_EACH_MS_OF_MEASURING = 20,
};

struct error *quotas_parse(const char *text, struct quotas *quotas)
{
    AUTO_FREE char *number = copy_bytes(text, strcspn(text, "%"));
    uint64_t percent;

    if (strcmp(text, "unlimited") == 0 || (parse_size(text, &quotas->bytes) && quotas->bytes))
        return NULL;
    if (strcmp(text + strlen(number), "%") == 0 && parse_count(number, &percent) && percent &&
        percent <= 100) {
        quotas->percent = percent;
        return NULL;
    }
    return error_remedy(error_new("--quota cannot be \"%s\"", text),
                        "Give a size such as 20G, a share such as 25%%, or `unlimited`.");
}

void quotas_free(struct quotas *quotas)
{
    VECTOR_FOR_EACH(usage, &quotas->hosts)
        free(usage->host);
    VECTOR_FREE(&quotas->hosts);
}

static bool is_dated_folder_of(const char *host, const char *name)
{
    return starts_with(name, host) &&
           fnmatch("-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-*", name + strlen(host), 0) == 0;
}

static void measure(const struct quota_account *account, struct host_usage *usage)
{
    AUTO_FREE char *top =
        format_string("%s/%s", account->root, account->by_session ? "" : account->host);
    FTS *walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    const uint64_t began = monotonic_ms();

    usage->bytes = 0;
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (account->by_session && entry->fts_level == 2 &&
            !is_dated_folder_of(account->host, entry->fts_name))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && (!account->by_session || entry->fts_level > 2))
            usage->bytes += entry->fts_statp->st_size;
    }
    if (walk)
        fts_close(walk);
    usage->measure_again_ms = began + (monotonic_ms() - began) * REST_FOR_EACH_MS_OF_MEASURING;
}

static struct host_usage *find_usage(const struct quota_account *account)
{
    struct quotas *quotas = account->quotas;

    VECTOR_FOR_EACH(usage, &quotas->hosts) {
        if (strcmp(usage->host, account->host) == 0)
            return usage;
    }
    if (quotas->hosts.count == MOST_HOSTS)
        quotas_free(quotas);

    struct host_usage *usage = VECTOR_ADD(&quotas->hosts);
    usage->host = copy_string(account->host);
    measure(account, usage);
    return usage;
}

static uint64_t limit_for(const struct quota_account *account, const struct host_usage *usage)
{
    struct statvfs disk;

    if (!account->quotas->percent)
        return account->quotas->bytes;
    /* Some file systems, such as a tmpfs with no size, give no figures. */
    if (statvfs(account->root, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    return (usage->bytes + disk.f_bavail * disk.f_frsize) / 100 * account->quotas->percent;
}

static bool is_limited(const struct quotas *quotas)
{
    return quotas->bytes || quotas->percent;
}

struct error *quota_take(const struct quota_account *account, uint64_t bytes)
{
    if (!is_limited(account->quotas))
        return NULL;

    struct host_usage *usage = find_usage(account);
    uint64_t limit = limit_for(account, usage);

    if (usage->bytes + bytes > limit && monotonic_ms() >= usage->measure_again_ms) {
        measure(account, usage);
        limit = limit_for(account, usage);
    }
    if (usage->bytes + bytes <= limit) {
        usage->bytes += bytes;
        return NULL;
    }
    return error_remedy(error_system(EDQUOT, "Host %s has %s on the relay, and may have %s",
                                     account->host, show_size(usage->bytes).text,
                                     show_size(limit).text),
                        "Delete some of its traces there, or give the relay a larger --quota.");
}

void quota_give_back(const struct quota_account *account, uint64_t bytes)
{
    if (is_limited(account->quotas)) {
        struct host_usage *usage = find_usage(account);

        usage->bytes -= MIN(usage->bytes, bytes);
    }
}
