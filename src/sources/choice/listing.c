#include "sources/choice/listing.h"

#include "base/prefix.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

static struct error *run_lister(int file, const char *path, bool with_signatures, int output)
{
    AUTO_FREE char *lister = NULL;
    posix_spawn_file_actions_t actions;
    pid_t pid;

    TRY(prefix_path(PRIVATE_DIRECTORY "/sillage-functions", &lister));
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

    /* The recorder's environment would have it load the library for functions, and ask for a plan.
     */
    char *arguments[] = {lister, with_signatures ? "signatures" : "names", (char *)path, NULL};
    const int number = posix_spawn(&pid, lister, &actions, NULL, arguments, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (number)
        return error_system(number, "Cannot run %s", lister);
    /* Another thread may take its status, so it is the output that tells of success. */
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    return NULL;
}

static int compare_addresses(const void *left, const void *right)
{
    const struct listed_function *a = left, *b = right;

    return (a->address > b->address) - (a->address < b->address);
}

/* A record with no name at all ends a whole listing. */
static bool parse(struct function_listing *listing, size_t size)
{
    struct listing_record record;

    for (size_t at = sizeof listing->header; at + sizeof record <= size;) {
        memcpy(&record, listing->bytes + at, sizeof record);
        if (!record.name_size)
            return true;

        const char *name = listing->bytes + at + sizeof record;
        at +=
            sizeof record + record.name_size + record.has_signature * sizeof(struct call_signature);
        *VECTOR_ADD(&listing->functions) = (struct listed_function){
            record.address, name, record.has_signature ? name + record.name_size : NULL};
    }
    return false;
}

struct error *function_listing_read(int file, const char *path, bool with_signatures,
                                    struct function_listing *listing)
{
    AUTO_CLOSE int output = memfd_create("functions", MFD_CLOEXEC);
    struct stat status;

    if (output < 0)
        return error_system(errno, "Cannot make a file in memory");
    TRY(run_lister(file, path, with_signatures, output));
    if (fstat(output, &status) != 0)
        return error_system(errno, "Cannot read a file in memory");
    listing->bytes = allocate(status.st_size + 1, 1);
    if (pread(output, listing->bytes, status.st_size, 0) != status.st_size ||
        !parse(listing, status.st_size)) {
        function_listing_clear(listing);
        return error_new("Its symbols or its DWARF can't be read");
    }
    memcpy(&listing->header, listing->bytes, sizeof listing->header);
    if (listing->functions.count)
        qsort(listing->functions.items, listing->functions.count, sizeof(struct listed_function),
              compare_addresses);
    return NULL;
}

void function_listing_clear(struct function_listing *listing)
{
    VECTOR_FREE(&listing->functions);
    free(TAKE(listing->bytes));
}
