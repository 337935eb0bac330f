#include "rsyslog-module/load/log_files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/number.h"
#include "lib/base/text.h"

#define MAX_TRIES 100

int log_files_compare_age(const struct stat *a, const struct stat *b)
{
    const int seconds = number_compare(a->st_mtim.tv_sec, b->st_mtim.tv_sec);

    return seconds != 0 ? seconds : number_compare(a->st_mtim.tv_nsec, b->st_mtim.tv_nsec);
}

static const char *extension_of(const char *suffix)
{
    return suffix + strspn(suffix, "0123456789.-_");
}

/* The number or date, without the dot of an extension. */
static size_t stem_length(const char *suffix)
{
    const char *extension = extension_of(suffix);

    return (size_t)(extension - suffix) - (*extension != '\0');
}

static bool is_numbered(const struct log_file *file)
{
    return *file->suffix == '.' && stem_length(file->suffix) <= strlen(".99999");
}

static int compare_names(const void *left, const void *right)
{
    const struct log_file *a = left;
    const struct log_file *b = right;

    return is_numbered(a) ? strverscmp(b->suffix, a->suffix) : strverscmp(a->suffix, b->suffix);
}

static int compare_ages(const void *left, const void *right)
{
    const struct log_file *a = left;
    const struct log_file *b = right;
    const int age = log_files_compare_age(&a->status, &b->status);

    return age != 0 ? age : strverscmp(b->suffix, a->suffix);
}

/* By name, which no clock step upsets, unless the site has changed from numbers to dates. */
static void sort_rotated(log_file_list *list)
{
    size_t numbered = 0;

    for (size_t i = 0; i < list->count; i++)
        numbered += is_numbered(&list->items[i]);
    VECTOR_SORT(list, numbered == 0 || numbered == list->count ? compare_names : compare_ages);
}

static enum compression compression_of(const char *suffix)
{
    static const char *const others[] = {"xz", "zst", "bz2", "lz4", "Z"};
    const char *extension = extension_of(suffix);

    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strcmp(extension, others[i]) == 0)
            return COMPRESSION_OTHER;
    }
    return strcmp(extension, "gz") == 0 ? COMPRESSION_GZIP : COMPRESSION_NONE;
}

static bool is_rotated_suffix(const char *suffix)
{
    return *suffix != '\0' && strchr(".-_", *suffix) != NULL && isdigit((unsigned char)suffix[1]) &&
           (*extension_of(suffix) == '\0' || compression_of(suffix) != COMPRESSION_NONE);
}

/* logrotate removes the plain file once the compressed one is whole. */
static bool is_being_compressed(const char *path, const char *suffix)
{
    char *plain = memory_printf("%s%.*s", path, (int)stem_length(suffix), suffix);
    const bool found = compression_of(suffix) != COMPRESSION_NONE && access(plain, F_OK) == 0;

    free(plain);
    return found;
}

/* False if the file has gone. */
static bool add(log_file_list *list, const char *path, const char *suffix)
{
    struct log_file file = {.path = memory_printf("%s%s", path, suffix)};

    file.suffix = file.path + strlen(path);
    file.compression = compression_of(suffix);
    file.fd = open(file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    const bool is_there = file.fd >= 0 || errno != ENOENT;
    if (file.fd >= 0 && fstat(file.fd, &file.status) == 0 && S_ISREG(file.status.st_mode) &&
        file.status.st_size > 0) {
        VECTOR_PUSH(list, file);
        return true;
    }
    if (file.fd >= 0)
        close(file.fd);
    free(file.path);
    return is_there;
}

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash != NULL ? slash + 1 : path;
}

/* Opens the files, if given a list. Returns a digest of the folder's names and inodes. */
static uint64_t scan(const char *path, log_file_list *list)
{
    const char *name = name_of(path);
    char *folder_path = memory_printf("%.*s.", (int)(name - path), path);
    DIR *folder = opendir(folder_path);
    uint64_t digest = 0;

    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        if (strncmp(entry->d_name, name, strlen(name)) != 0)
            continue;

        const char *suffix = entry->d_name + strlen(name);
        digest += text_hash(suffix, strlen(suffix)) * (entry->d_ino + 1);
        if (list != NULL && is_rotated_suffix(suffix) && !is_being_compressed(path, suffix))
            digest += !add(list, path, suffix);
    }
    if (folder != NULL)
        closedir(folder);
    free(folder_path);
    return digest;
}

log_file_list log_files_open(const char *path)
{
    log_file_list list = {0};

    /* A rotation at this moment could hide a file, so scan until two scans agree. */
    for (int tries = 1;; tries++) {
        const uint64_t digest = scan(path, &list);

        sort_rotated(&list);
        add(&list, path, "");
        if (scan(path, NULL) == digest || tries == MAX_TRIES)
            return list;
        log_files_close(&list);
    }
}

gzFile log_file_open_gzip(const struct log_file *file)
{
    lseek(file->fd, 0, SEEK_SET);
    return memory_check(gzdopen(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), "rb"));
}

size_t log_file_read_head(const struct log_file *file, char head[LOG_FILE_HEAD_BYTES])
{
    if (file->compression != COMPRESSION_GZIP)
        return (size_t)number_max(pread(file->fd, head, LOG_FILE_HEAD_BYTES, 0), 0);

    gzFile gzip = log_file_open_gzip(file);
    const int length = gzread(gzip, head, LOG_FILE_HEAD_BYTES);
    gzclose(gzip);
    return (size_t)number_max(length, 0);
}

void log_files_drop(log_file_list *list, size_t count)
{
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        if (list->items[i].fd >= 0)
            close(list->items[i].fd);
        free(list->items[i].path);
    }
    list->count -= count;
    memmove(list->items, list->items + count, list->count * sizeof *list->items);
}

void log_files_close(log_file_list *list)
{
    log_files_drop(list, list->count);
    free(list->items);
    *list = (log_file_list){0};
}
