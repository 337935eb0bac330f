/* Checks that the files of imports and host retirements beside the archive are in the store. */
#include <zlib.h>

#include "lib/analysis/health/check.h"
#include "lib/store/read/delivery.h"
#include "lib/store/read/kept_files.h"

static bool is_empty(const char *path)
{
    gzFile file = gzopen(path, "rbe");
    const bool has_ended = file != NULL && gzgetc(file) < 0 && gzeof(file);

    return gzclose(file) == Z_OK && has_ended;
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
