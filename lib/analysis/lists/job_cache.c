#include "lib/analysis/lists/job_cache.h"

#include <stdlib.h>

#include "lib/analysis/lists/job_page.h"
#include "lib/base/clock.h"
#include "lib/store/write/job_rows.h"

/* A row is what its attempt looks like once all that the lines tell of is past. */
#define END_OF_TIME (2 * TIME_MAX_MS)

struct filling {
    struct store *store;
    const struct thresholds *thresholds;
    int64_t rules;
};

/* From when its own lines cannot make a difference by being in the future. */
static int64_t find_valid_from(const struct job_analysis *analysis)
{
    const incarnations *own = &analysis->match.own;
    int64_t from = analysis->result->settled;

    /* Its run is then dated by how far the poller lags. */
    if (analysis->result->released == NEVER || (!analysis->has_ended && own->count > 0))
        return NEVER;
    for (size_t i = 0; i < own->count; i++)
        from = number_max(from, number_max(incarnation_end(&own->items[i]),
                                           own->items[i].summary.first_at + own->items[i].shift));
    /* Lines of a host that the scheduler does not list are not among its own, but count. */
    return own->count > 0 || analysis->match.is_doubtful ? from + 2 * OVERRUN_MS : from;
}

static void name_findings(struct job_row *row, char *names, size_t size)
{
    size_t length = 0;

    for (int rule = 0; rule < RULE_COUNT && length < size; rule++) {
        if (job_row_findings(row) >> rule & 1)
            length += (size_t)snprintf(names + length, size - length, "%s%s", length > 0 ? " " : "",
                                       diagnosis_rules[rule]->name);
    }
    row->texts[ROW_FINDING_NAMES] = length > 0 ? names : NULL;
}

static struct job_row *make_row(void *context, const struct job_entry *entry)
{
    const struct filling *filling = context;
    const struct analysis_scope scope = {filling->store, entry->cluster, END_OF_TIME,
                                         .thresholds = filling->thresholds};
    char names[32 * RULE_COUNT];

    jobs_take_reliance(scope.store);

    struct job_analysis *analysis = entry->attempt->released == NEVER
                                        ? job_analysis_open_unjudged(&scope, entry->attempt)
                                        : job_analysis_open(&scope, entry->attempt);
    const struct reliance reliance = jobs_take_reliance(scope.store);
    struct job_row row = job_figures_of(analysis, scope.thresholds);
    row.of[ROW_CLUSTER] = entry->cluster;
    row.of[ROW_RULES] = filling->rules;
    row.of[ROW_VALID_FROM] = find_valid_from(analysis);
    if (reliance.span.hosts != 0) {
        row.of[ROW_HOSTS] = reliance.span.hosts;
        row.of[ROW_HOSTS_FROM] = reliance.span.from;
        row.of[ROW_HOSTS_TO] = reliance.span.to;
    }
    row.of[ROW_OLDEST_SAMPLE] = reliance.has_samples ? reliance.oldest_sample : ABSENT;
    name_findings(&row, names, sizeof names);

    struct job_row *copy = job_row_copy(&row);
    job_analysis_close(analysis);
    return copy;
}

/* Lines are shared out among the attempts with their raw id, so each waits for all the others. */
static void wait_for_siblings(const struct row_batch *batch)
{
    const struct job_entry *entries = batch->entries.items;

    for (size_t first = 0, end = 0; first < batch->entries.count; first = end) {
        int64_t from = 0;

        for (;
             end < batch->entries.count && strcmp(entries[end].ident, entries[first].ident) == 0 &&
             entries[end].cluster == entries[first].cluster;
             end++)
            from = number_max(from, entries[end].row->of[ROW_VALID_FROM]);
        for (size_t i = first; i < end; i++)
            entries[i].row->of[ROW_VALID_FROM] = from;
    }
}

bool job_cache_step(struct store *store, const struct thresholds *thresholds,
                    enum job_cache_work work, struct job_cache_progress *progress,
                    struct error *error)
{
    struct row_batch batch;
    struct filling filling = {store, thresholds, job_page_rules(thresholds)};

    job_rows_begin_batch(store, work == JOB_CACHE_OUTDATED ? filling.rules : ABSENT, &batch);
    for (size_t done = 0, length; done < batch.entries.count; done += length) {
        length = job_page_length(batch.entries.items + done, batch.entries.count - done);
        job_page_judge(store, batch.entries.items + done, length, END_OF_TIME, make_row, &filling);
    }
    wait_for_siblings(&batch);
    progress->rows = (int64_t)batch.entries.count;

    const bool is_written = job_rows_end_batch(store, &batch, error);
    progress->has_more = is_written && batch.has_more;
    progress->is_busy = is_written && batch.is_busy;
    return is_written;
}
