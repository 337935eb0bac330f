/* The files that imports and retirements keep beside the archive, which a rebuild can miss. */
#include "lib/analysis/health/centre.h"
#include "lib/store/read/delivery.h"
#include "lib/store/read/kept_files.h"
#include "lib/store/write/loader.h"
#include "query/cli/input.h"

static bool is_empty(const char *path)
{
    struct error ignored;
    struct input *input = input_open(path, &ignored);
    size_t length;

    if (input == NULL)
        return false;

    const bool has_line = input_next(input, LOADER_MAX_RAW_BYTES, &length) != NULL;
    return input_close(input, &ignored) && !has_line;
}

void kept_check(json_object *reply, struct store *store, const char *archive)
{
    kept_files files = kept_files_list(archive);

    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.items[i].path;

        if (!delivery_has_line(store, files.items[i].stream, 1) && !is_empty(path))
            problems_remedy(problems_add(reply, SEVERITY_WARNING, "unloaded", NULL, NULL,
                                         "the store lacks the lines of %s", path),
                            "gridlog load %s", path);
    }
    kept_files_free(&files);
}
