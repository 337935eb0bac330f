#include "lib/store/read/kept_files.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static int is_kept_file(const struct dirent *entry)
{
    return fnmatch("@(import|retirement)-*-+([0-9a-f]).log.gz", entry->d_name, FNM_EXTMATCH) == 0;
}

kept_files kept_files_list(const char *archive)
{
    const char *slash = strrchr(archive, '/');
    const int length = slash != NULL ? (int)(slash + 1 - archive) : 0;
    char *folder = memory_printf("%.*s.", length, archive);
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_kept_file, alphasort);
    kept_files files = {0};

    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;

        VECTOR_PUSH(&files, (struct kept_file){memory_printf("%.*s%s", length, archive, name),
                                               strtoull(strrchr(name, '-') + 1, NULL, 16)});
        free(entries[i]);
    }
    free((void *)entries);
    free(folder);
    return files;
}

void kept_files_free(kept_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
}
