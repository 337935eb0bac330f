/* The node's use of each GPFS (Storage Scale) file system, from one long-lived mmpmon. */
#include <string.h>

#include "collector/sampler/vendor_tool.h"
#include "collector/sources/filesystems.h"

/* The first has a line for each file system. The second has just one, which ends the answer. */
#define REQUESTS "fs_io_s\nio_s\n"

/* GPFS mounts at most 256 file systems. */
#define MOST_LINES 1024

struct gpfs {
    struct vendor_tool mmpmon;
    struct filesystems filesystems;
    int64_t read_bytes; /* of the whole node */
    int64_t write_bytes;
};

static const char *find_missing(const struct reader *reader)
{
    return filesystems_table_has(reader, " with fstype gpfs") ? NULL : "GPFS mount";
}

/* The word after a key such as " _br_ ", or "". */
static const char *value_of(const char *line, const char *key)
{
    const char *found = strstr(line, key);

    return found != NULL ? found + strlen(key) : "";
}

static int64_t number_of(const char *line, const char *key)
{
    const char *text = value_of(line, key);
    const int64_t number = scan_number(&text);

    return *text == ' ' || *text == '\0' ? number : ABSENT;
}

static bool parse_filesystem(const char *line, struct mount *mount)
{
    const char *name = value_of(line, " _fs_ ");
    const char *cluster = value_of(line, " _cl_ ");
    int64_t *totals = mount->totals;
    char id[DEVICE_NAME_SIZE];

    snprintf(id, sizeof id, "%.*s %.*s", (int)strcspn(name, " "), name, (int)strcspn(cluster, " "),
             cluster);
    mount_init(mount, id, strlen(id), name, strcspn(name, " "));
    totals[FS_READ_BYTES] = number_of(line, " _br_ ");
    totals[FS_WRITE_BYTES] = number_of(line, " _bw_ ");
    totals[FS_READS] = number_of(line, " _rdc_ ");
    totals[FS_WRITES] = number_of(line, " _wc_ ");
    totals[FS_OPENS] = number_of(line, " _oc_ ");
    totals[FS_META_OPS] =
        amount_add(amount_add(totals[FS_OPENS], number_of(line, " _cc_ ")),
                   amount_add(number_of(line, " _dir_ "), number_of(line, " _iu_ ")));
    return *name != '\0' && *value_of(line, " _iu_ ") != '\0';
}

static bool read_answer(struct gpfs *gpfs, const struct sample *sample, struct error *error)
{
    for (int count = 0; count < MOST_LINES; count++) {
        const char *line = vendor_tool_read_line(&gpfs->mmpmon);
        struct mount mount;

        if (line == NULL) {
            vendor_tool_finish(&gpfs->mmpmon, error);
            return false;
        }
        if (scan_prefix(&line, "_io_s_")) {
            gpfs->read_bytes = number_of(line, " _br_ ");
            gpfs->write_bytes = number_of(line, " _bw_ ");
            return gpfs->filesystems.devices.seen > 0 ||
                   error_set(error, "mmpmon knows of no file system");
        }
        if (*line == '\0')
            continue;
        if (!scan_prefix(&line, "_fs_io_s_") || number_of(line, " _rc_ ") != 0 ||
            !parse_filesystem(line, &mount))
            return error_set(error, "mmpmon printed no counters, but: %.200s", gpfs->mmpmon.line);
        filesystems_add(&gpfs->filesystems, &mount, sample);
    }
    return error_set(error, "mmpmon printed more than %d lines", MOST_LINES);
}

static bool read_gpfs(void *state, struct reader *reader, struct sample *sample,
                      struct error *error)
{
    static const char *const command[] = {"mmpmon", "-p", "-s", NULL};
    struct gpfs *gpfs = state;

    (void)reader;
    if (gpfs->mmpmon.pid == 0 &&
        !vendor_tool_start(&gpfs->mmpmon, "/usr/lpp/mmfs/bin", command, error))
        return false;
    vendor_tool_write(&gpfs->mmpmon, REQUESTS);
    if (!read_answer(gpfs, sample, error))
        return false;
    filesystems_report(&gpfs->filesystems, "gpfs", sample);
    return true;
}

static void show_gpfs(const void *state)
{
    const struct gpfs *gpfs = state;

    source_show(gpfs->read_bytes, "gpfs.read_bytes");
    source_show(gpfs->write_bytes, "gpfs.write_bytes");
    filesystems_show(&gpfs->filesystems, "gpfs");
}

static void close_gpfs(void *state)
{
    struct gpfs *gpfs = state;

    vendor_tool_stop(&gpfs->mmpmon);
    filesystems_release(&gpfs->filesystems);
}

const struct source source_gpfs = {
    .name = "gpfs",
    .place = SOURCE_IN_CHILD,
    .state_size = sizeof(struct gpfs),
    .read = read_gpfs,
    .show = show_gpfs,
    .close = close_gpfs,
    .find_missing = find_missing,
    .summed = filesystems_summed,
    .summed_count = FILESYSTEMS_SUMMED_COUNT,
};
