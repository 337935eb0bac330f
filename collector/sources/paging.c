/* Swapping, page faults and kills for lack of memory. */
#include <unistd.h>

#include "collector/sampler/source.h"

#define PATH "/proc/vmstat"

enum { SWAP_IN, SWAP_OUT, FAULTS, MAJOR_FAULTS, OOM_KILLS, KEYS };
enum { HUGE_FAULTS = KEYS, ALL_KEYS }; /* for the jobs source, if it comes with the others */

static const char *const keys[ALL_KEYS] = {"pswpin ",     "pswpout ",  "pgfault ",
                                           "pgmajfault ", "oom_kill ", "thp_fault_alloc "};
static const int fields[KEYS] = {
    NODE_SWAP_IN_BYTES, NODE_SWAP_OUT_BYTES, NODE_PAGE_FAULTS, NODE_MAJOR_FAULTS, NODE_OOM_KILLS,
};

struct paging {
    struct kept_file file; /* first, for source_close_file */
    bool needs_all; /* a key is not on the first page; the kernel sums every CPU anew for each */
    struct counter counters[KEYS];
};

static bool read_totals(struct paging *paging, struct reader *reader, int64_t totals[ALL_KEYS],
                        struct error *error)
{
    const char *text =
        (paging->needs_all ? reader_read : reader_read_piece)(reader, &paging->file, PATH, error);

    if (text == NULL)
        return false;
    scan_keyed(text, 0, keys, totals, ALL_KEYS);
    totals[SWAP_IN] = amount_times(totals[SWAP_IN], getpagesize());
    totals[SWAP_OUT] = amount_times(totals[SWAP_OUT], getpagesize());
    return true;
}

static bool read_paging(void *state, struct reader *reader, struct sample *sample,
                        struct error *error)
{
    struct paging *paging = state;
    int64_t totals[ALL_KEYS];

    if (!read_totals(paging, reader, totals, error))
        return false;
    for (int i = 0; i < KEYS && !paging->needs_all; i++) {
        paging->needs_all = totals[i] == ABSENT;
        if (paging->needs_all && !read_totals(paging, reader, totals, error))
            return false;
    }
    if (totals[FAULTS] == ABSENT && totals[MAJOR_FAULTS] == ABSENT)
        return reader_reject(reader, PATH, "counts of page faults", error);
    for (int i = 0; i < KEYS; i++)
        record_set(&sample->node, fields[i], counter_advance(&paging->counters[i], totals[i]));
    sample->huge_faults = totals[HUGE_FAULTS];
    return true;
}

static void show_paging(const void *state)
{
    const struct paging *paging = state;

    for (int i = 0; i < KEYS; i++)
        source_show(counter_total(&paging->counters[i]), "paging.%s",
                    kind_node.fields[fields[i]].name);
}

const struct source source_paging = {
    .name = "paging",
    .provides = SOURCE_OOM_KILLS,
    .state_size = sizeof(struct paging),
    .read = read_paging,
    .show = show_paging,
    .close = source_close_file,
};
