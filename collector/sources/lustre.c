/* The Lustre client's use of each file system, from llite's stats. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "collector/sampler/folder.h"
#include "collector/sources/filesystems.h"

#define SYSFS "/sys/fs/lustre/llite"
#define DEBUGFS "/sys/kernel/debug/lustre/llite"
#define PROCFS "/proc/fs/lustre/llite"

/* Other lines count parts of these calls, such as the checks of permission. */
static const char *const meta_operations[] = {
    "open ",   "close ",  "readdir ", "getattr ",  "setattr ",  "truncate ",  "create ",
    "link ",   "unlink ", "symlink ", "mkdir ",    "rmdir ",    "mknod ",     "rename ",
    "statfs ", "fsync ",  "flock ",   "getxattr ", "setxattr ", "listxattr ", "removexattr ",
};

/* NULL if no folder lists a mount. sysfs does so even while debugfs is out of reach. */
static const char *folder_of_mounts(const struct reader *reader)
{
    static const char *const folders[] = {SYSFS, PROCFS, DEBUGFS};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (folder_has_subfolder(reader, folders[i], ""))
            return folders[i];
    }
    return NULL;
}

static const char *find_missing(const struct reader *reader)
{
    return folder_of_mounts(reader) != NULL ? NULL : "Lustre mount";
}

/* ` 34 samples [bytes] 0 59 1003`: the least, the greatest and the sum, and perhaps more. */
static void parse_transfers(const char *text, int64_t *calls, int64_t *bytes)
{
    int64_t numbers[3] = {ABSENT, ABSENT, ABSENT};

    *calls = scan_number(&text);
    if (scan_prefix(&text, " samples [bytes]"))
        scan_numbers(&text, numbers, COUNT_OF(numbers));
    *bytes = numbers[2];
}

/* A counter that was never used has no line. */
static void parse_stats(const char *text, int64_t *totals)
{
    for (int i = FS_READ_BYTES; i <= FS_META_OPS; i++)
        totals[i] = 0;
    for (; *text != '\0'; text = scan_next_line(text)) {
        if (scan_prefix(&text, "read_bytes "))
            parse_transfers(text, &totals[FS_READS], &totals[FS_READ_BYTES]);
        else if (scan_prefix(&text, "write_bytes "))
            parse_transfers(text, &totals[FS_WRITES], &totals[FS_WRITE_BYTES]);
        for (size_t i = 0; i < COUNT_OF(meta_operations); i++) {
            if (!scan_prefix(&text, meta_operations[i]))
                continue;

            const int64_t count = scan_number(&text);
            totals[FS_META_OPS] = amount_add(totals[FS_META_OPS], count);
            if (i == 0)
                totals[FS_OPENS] = count;
        }
    }
}

/* Under lockdown, debugfs opens only files that cannot be written, and writing resets these. */
static const char *explain_debugfs(const struct reader *reader)
{
    char modes[64];

    return reader_peek(reader, modes, sizeof modes, "/sys/kernel/security/lockdown") &&
                   strstr(modes, "[none]") == NULL
               ? "kernel lockdown, as under Secure Boot, refuses Lustre's statistics even to root; "
                 "boot without it, or set disable = lustre"
               : "it needs root, and debugfs mounted";
}

/* The instance is FSNAME-ID, with a new id at each mount. An open file would hold up an unmount. */
static bool read_instance(struct filesystems *filesystems, struct reader *reader,
                          const char *instance, const struct sample *sample, struct error *error)
{
    const bool is_old = reader_exists(reader, PROCFS "/%s/stats", instance);
    const char *dash = strrchr(instance, '-');
    struct kept_file file = {0};
    char path[PATH_MAX];
    struct mount mount;

    snprintf(path, sizeof path, "%s/%s/stats", is_old ? PROCFS : DEBUGFS, instance);

    const char *text = reader_read(reader, &file, path, error);
    kept_file_close(&file);
    if (text == NULL)
        return !is_old && error_wrap(error, "%s", explain_debugfs(reader));
    if (strncmp(text, "snapshot_time", strlen("snapshot_time")) != 0)
        return reader_reject(reader, path, "a snapshot_time", error);
    mount_init(&mount, instance, strlen(instance), instance,
               dash != NULL ? (size_t)(dash - instance) : strlen(instance));
    parse_stats(text, mount.totals);
    filesystems_add(filesystems, &mount, sample);
    return true;
}

static bool read_lustre(void *state, struct reader *reader, struct sample *sample,
                        struct error *error)
{
    const char *path = folder_of_mounts(reader);
    struct folder folder;
    bool is_read = true;

    if (path == NULL)
        return error_set(error, "no Lustre file system is mounted");
    if (!folder_open_rooted(&folder, reader, path))
        return error_set(error, "cannot list %s%s: %s", reader->root, path, strerror(errno));
    for (const char *name; is_read && (name = folder_next(&folder)) != NULL;)
        is_read = read_instance(state, reader, name, sample, error);
    folder_close(&folder);
    if (is_read)
        filesystems_report(state, "lustre", sample);
    return is_read;
}

static void show_lustre(const void *state)
{
    filesystems_show(state, "lustre");
}

static void close_lustre(void *state)
{
    filesystems_release(state);
}

const struct source source_lustre = {
    .name = "lustre",
    .place = SOURCE_IN_CHILD,
    .state_size = sizeof(struct filesystems),
    .read = read_lustre,
    .show = show_lustre,
    .close = close_lustre,
    .find_missing = find_missing,
    .summed = filesystems_summed,
    .summed_count = FILESYSTEMS_SUMMED_COUNT,
};
