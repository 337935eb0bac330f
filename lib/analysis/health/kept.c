/* The files that imports and retirements keep beside the archive, which a rebuild can miss. */
#include <zlib.h>

#include "lib/analysis/health/centre.h"
#include "lib/store/read/delivery.h"
#include "lib/store/read/kept_files.h"

static bool is_empty(const char *path)
{
    gzFile file = gzopen(path, "rbe");
    const bool has_ended = file != NULL && gzgetc(file) < 0 && gzeof(file);

    return gzclose(file) == Z_OK && has_ended;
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
