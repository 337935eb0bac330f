/* Checks that the files of imports and retirements beside the archive have been loaded. */
#include "lib/analysis/health/check.h"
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

void health_check_kept_files(struct health_report *health, struct store *store, const char *archive)
{
    kept_files files = kept_files_list(archive);

    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.items[i].path;

        if (!delivery_has_line(store, files.items[i].stream, 1) && !is_empty(path))
            health_add(health, SEVERITY_WARNING, "unloaded",
                       health_text(health, "the store lacks the lines of %s", path),
                       health_text(health, "gridlog load %s", path));
    }
    kept_files_free(&files);
}
