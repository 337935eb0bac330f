/* The NFS client's use of each export, from mountstats. */
#include <string.h>

#include "collector/sources/filesystems.h"

#define MOUNTINFO_PATH "/proc/self/mountinfo"
#define NFS_MARK " statvers="
#define POINT_MARK " mounted on "

enum { NORMAL_READ, NORMAL_WRITE, DIRECT_READ, DIRECT_WRITE, SERVER_READ, SERVER_WRITE, BYTES };
enum { OPEN_EVENT = 4, EVENTS };
enum { OPERATIONS, TRANSMISSIONS, MAJOR_TIMEOUTS, OPERATION_COLUMNS };

struct nfs {
    struct kept_file stats;
    struct kept_file info;
    struct reader info_reader; /* both texts are needed at once */
    struct filesystems filesystems;
};

static const char *find_missing(const struct reader *reader)
{
    return filesystems_table_has(reader, NFS_MARK) ? NULL : "NFS mount";
}

static const char *skip_words(const char *text, int count)
{
    while (count-- > 0) {
        text += strcspn(text, " \n");
        text += *text == ' ';
    }
    return text;
}

static const char *find_in_line(const char *line, const char *text)
{
    return memmem(line, strcspn(line, "\n"), text, strlen(text));
}

/*
 * Mounts of one file system on the server, even of different folders, mostly share a superblock,
 * and each shows the counters of all. The device number tells. Both tables are in the same order,
 * so the search goes on from the cursor: `36 35 0:52 / /home rw - nfs4 ...`. NULL if not found.
 */
static const char *device_number(const char **cursor, const char *point)
{
    const size_t length = strcspn(point, " \n") + 1;

    for (const char *line = *cursor; *line != '\0'; line = scan_next_line(line)) {
        if (strncmp(skip_words(line, 4), point, length) == 0 && find_in_line(line, " - nfs")) {
            *cursor = scan_next_line(line);
            return skip_words(line, 2);
        }
    }
    return NULL;
}

/* `        READ: 1298 1298 0 207680 ...` */
static void parse_operation(const char *text, int64_t *totals)
{
    const char *cursor = text + strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    int64_t columns[OPERATION_COLUMNS];
    int counter = FS_META_OPS;

    if (cursor == text || !scan_prefix(&cursor, ":"))
        return;
    /* These keep a lease alive while nobody uses the mount. */
    if (scan_prefix(&text, "NULL:") || scan_prefix(&text, "RENEW:") ||
        scan_prefix(&text, "SEQUENCE:"))
        return;
    if (scan_prefix(&text, "READ:") || scan_prefix(&text, "READ_PLUS:"))
        counter = FS_READS;
    else if (scan_prefix(&text, "WRITE:"))
        counter = FS_WRITES;
    scan_numbers(&cursor, columns, OPERATION_COLUMNS);
    totals[counter] = amount_add(totals[counter], columns[OPERATIONS]);
    totals[FS_TIMEOUTS] = amount_add(totals[FS_TIMEOUTS], columns[MAJOR_TIMEOUTS]);
}

static void parse_line(const char *text, struct mount *mount)
{
    int64_t *totals = mount->totals;
    int64_t numbers[BYTES];

    text += strspn(text, " \t");
    if (scan_prefix(&text, "age:")) {
        mount->age_ms = amount_times(scan_number(&text), SECOND_MS);
    } else if (scan_prefix(&text, "events:")) {
        scan_numbers(&text, numbers, EVENTS);
        totals[FS_OPENS] = numbers[OPEN_EVENT];
    } else if (scan_prefix(&text, "bytes:")) {
        scan_numbers(&text, numbers, BYTES);
        totals[FS_READ_BYTES] = amount_add(numbers[NORMAL_READ], numbers[DIRECT_READ]);
        totals[FS_WRITE_BYTES] = amount_add(numbers[NORMAL_WRITE], numbers[DIRECT_WRITE]);
        totals[FS_SERVER_READ_BYTES] = numbers[SERVER_READ];
        totals[FS_SERVER_WRITE_BYTES] = numbers[SERVER_WRITE];
    } else if (scan_prefix(&text, "per-op statistics")) {
        totals[FS_READS] = totals[FS_WRITES] = totals[FS_META_OPS] = totals[FS_TIMEOUTS] = 0;
    } else {
        parse_operation(text, totals);
    }
}

/* `device server:/home mounted on /home with fstype nfs4 statvers=1.1`, and the lines below it. */
static void parse_mount(const char *text, const char **info, struct mount *mount)
{
    const char *export = skip_words(text, 1);
    const char *point = find_in_line(text, POINT_MARK);
    const char *number = point != NULL ? device_number(info, point + strlen(POINT_MARK)) : NULL;
    const char *id = number != NULL ? number : export;

    mount_init(mount, id, strcspn(id, " \n"), export, strcspn(export, " \n"));
    for (text = scan_next_line(text); *text == ' ' || *text == '\t'; text = scan_next_line(text))
        parse_line(text, mount);
}

static bool read_nfs(void *state, struct reader *reader, struct sample *sample, struct error *error)
{
    struct nfs *nfs = state;
    bool found = false;

    nfs->info_reader.root = reader->root;

    const char *info = reader_read(&nfs->info_reader, &nfs->info, MOUNTINFO_PATH, error);
    const char *text = reader_read(reader, &nfs->stats, MOUNTSTATS_PATH, error);
    if (text == NULL)
        return false;
    for (info = info != NULL ? info : ""; *text != '\0'; text = scan_next_line(text)) {
        struct mount mount;

        if (strncmp(text, "device ", strlen("device ")) != 0 || !find_in_line(text, NFS_MARK))
            continue;
        parse_mount(text, &info, &mount);
        filesystems_add(&nfs->filesystems, &mount, sample);
        found = true;
    }
    if (!found)
        return reader_reject(reader, MOUNTSTATS_PATH, "an NFS mount", error);
    filesystems_report(&nfs->filesystems, "nfs", sample);
    return true;
}

static void show_nfs(const void *state)
{
    const struct nfs *nfs = state;

    filesystems_show(&nfs->filesystems, "nfs");
}

static void close_nfs(void *state)
{
    struct nfs *nfs = state;

    kept_file_close(&nfs->stats);
    kept_file_close(&nfs->info);
    reader_release(&nfs->info_reader);
    filesystems_release(&nfs->filesystems);
}

const struct source source_nfs = {
    .name = "nfs",
    .place = SOURCE_IN_CHILD,
    .state_size = sizeof(struct nfs),
    .read = read_nfs,
    .show = show_nfs,
    .close = close_nfs,
    .find_missing = find_missing,
    .summed = filesystems_summed,
    .summed_count = FILESYSTEMS_SUMMED_COUNT,
};
