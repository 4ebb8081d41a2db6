/* sillage-read-sessions FILE...: prints the sessions of those files as JSON, for `sillage load`. */
#include "saved/saved.h"

#include "base/units.h"

#include <fcntl.h>
#include <stdio.h>

static struct error *read_file(const char *path, saved_vector *sessions)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    char bytes[65536];
    ssize_t size = -1;

    while (file >= 0 && (size = read(file, bytes, sizeof bytes)) > 0) {
        buffer_append(&text, bytes, size);
        if (text.size > SAVED_MAX_FILE_SIZE)
            return error_new("%s is larger than %s, the limit for a session file", path,
                             show_size(SAVED_MAX_FILE_SIZE).text);
    }
    if (size < 0)
        return error_system(errno, "Cannot read %s", path);
    return error_prefix(saved_read(text.data ?: "", text.size, sessions), "%s", path);
}

int main(int argc, char **argv)
{
    AUTO_SAVED saved_vector sessions = {0};

    for (int i = 1; i < argc; i++) {
        AUTO(error_free) struct error *error = read_file(argv[i], &sessions);

        if (error) {
            error_print(error, "Error");
            return 1;
        }
    }

    AUTO_JSON struct json_object *json = shape_to_json(&saved_vector_shape, &sessions);

    return fputs(json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN), stdout) < 0;
}
