#include "collector/sources/zfs_arc.h"

#include "collector/sampler/counter.h"
#include "collector/sampler/scan.h"

#define PATH "/proc/spl/kstat/zfs/arcstats"

/* ZFS may be loaded later. It is looked for when one part in this many of memory has been taken. */
#define PARTS 200

/* `c_min   4   4294967296`: a name, a type and a value. */
static int64_t find_value(const char *text, const char *key)
{
    int64_t type_and_value[2];

    while (*text != '\0' && !scan_prefix(&text, key))
        text = scan_next_line(text);
    scan_numbers(&text, type_and_value, 2);
    return type_and_value[1];
}

int64_t zfs_arc_reclaimable(struct zfs_arc *arc, struct reader *reader, int64_t used, int64_t total)
{
    struct error ignored;

    arc->least_used = number_min(arc->least_used, used);
    if (used == ABSENT || (!arc->file.is_open && used - arc->least_used < total / PARTS))
        return 0;

    const char *text = reader_read(reader, &arc->file, PATH, &ignored);
    if (text != NULL)
        return number_min(amount_less(find_value(text, "size "), find_value(text, "c_min ")), used);
    kept_file_close(&arc->file);
    arc->least_used = used;
    return 0;
}
