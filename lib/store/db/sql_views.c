#include "lib/store/db/sql_views.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/attempt_row.h"
#include "lib/store/db/grid_columns.h"
#include "lib/store/db/job_row.h"
#include "lib/store/db/resource_columns.h"
#include "lib/store/db/rollup_row.h"
#include "lib/store/db/sample_rows.h"
#include "lib/store/db/tables.h"

#define NAMES " JOIN hosts ON hosts.id = kept.host JOIN clusters ON clusters.id = hosts.cluster"

static FILE *begin_view(struct db *db, struct sql *sql, const char *name, const char *suffix)
{
    FILE *out = sql_begin(sql);

    /* Replacing a view keeps what was granted on it. */
    if (!db_is_postgres(db))
        fprintf(out, "DROP VIEW IF EXISTS gridlog_%s%s;", name, suffix);
    fprintf(out, "CREATE %sVIEW gridlog_%s%s AS SELECT clusters.name AS cluster",
            db_is_postgres(db) ? "OR REPLACE " : "", name, suffix);
    return out;
}

static const char *now_sql(const struct db *db)
{
    return db_is_postgres(db) ? "CAST(extract(epoch FROM now()) * 1000 AS INTEGER)"
                              : "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)";
}

static void print_time(FILE *out, const struct db *db, const char *ms, const char *name)
{
    if (db_is_postgres(db))
        fprintf(out, ", to_timestamp(CAST(%s AS DOUBLE PRECISION) / 1000)", ms);
    else
        fprintf(out, ", strftime('%%Y-%%m-%%dT%%H:%%M:%%fZ', (%s) / 1000.0, 'unixepoch')", ms);
    fprintf(out, " AS \"%s\"", name);
}

/* Converts the stored expression, which it frees, to the field's own unit. */
static void print_field(FILE *out, const struct db *db, const struct field *field, char *stored)
{
    if (field->type == FIELD_TIME)
        print_time(out, db, stored, field->name);
    else if (field->decimals > 0)
        fprintf(out, ", CAST(%s AS DOUBLE PRECISION) / %" PRId64 " AS \"%s\"", stored,
                number_scale(field->decimals), field->name);
    else
        fprintf(out, ", %s AS \"%s\"", stored, field->name);
    free(stored);
}

static FILE *begin_host_view(struct db *db, struct sql *sql, const struct kind *kind,
                             const char *suffix)
{
    FILE *out = begin_view(db, sql, kind->name, suffix);

    fputs(", hosts.name AS host", out);
    print_time(out, db, "kept.at", "time");
    fputs(", kept.at AS time_ms", out);
    return out;
}

static void create_samples(struct db *db, const struct kind *kind)
{
    struct sql sql;
    FILE *out = begin_host_view(db, &sql, kind, "_samples");

    fputs(", kept.span AS span_ms", out);
    for (const struct field *field = kind->fields; field < kind->fields + kind->field_count;
         field++)
        print_field(out, db, field,
                    memory_printf(field->is_text ? "kept.\"%s\"" : "CAST(kept.\"%s\" AS INTEGER)",
                                  field->name));
    fprintf(out, " FROM %s_samples AS kept" NAMES, kind->name);
    db_script_own(db, sql_end(&sql));
}

static void create_hours(struct db *db, const struct kind *kind)
{
    struct sql sql;
    FILE *out = begin_host_view(db, &sql, kind, "_hours");

    fputs(", samples, covered_ms", out);
    for (const struct field *field = kind->fields; field < kind->fields + kind->field_count;
         field++) {
        if (field->need != FIELD_KEY)
            print_field(out, db, field, rollup_row_result_sql(field));
    }
    fprintf(out, " FROM %s_hours AS kept" NAMES, kind->name);
    db_script_own(db, sql_end(&sql));
}

#define IS_CLAIMED "job IS NULL AND account <> ''"
#define OWN_CPUS \
    "CASE WHEN " IS_CLAIMED " AND " USAGE_HAS_SCHEDULER("clusters.id") " THEN 0 ELSE cpus END"
#define CLAIMED_CPUS "CASE WHEN " IS_CLAIMED " THEN cpus ELSE 0 END"

static void print_seconds(FILE *out, const char *factor, const char *name)
{
    char *polled_until = attempt_row_polled_until_sql("clusters.id", "now_ms");
    char *elapsed = attempt_row_elapsed_sql("now_ms", polled_until);

    fprintf(out, ", CAST(%s AS DOUBLE PRECISION) * %s / 1000 AS %s", elapsed, factor, name);
    free(elapsed);
    free(polled_until);
}

/* The attempts whose rows a mark applies to, as in job_rows_find_usable. */
#define STALE_ROWS \
    "SELECT result AS stale_id FROM job_marks WHERE result IS NOT NULL" \
    " UNION SELECT results.id FROM job_marks AS mark CROSS JOIN results" \
    "  WHERE ident = 'j' || mark.job AND +results.cluster = mark.cluster" \
    " UNION SELECT job_rows.result FROM job_marks AS mark CROSS JOIN job_rows" \
    "  WHERE job_rows.hosts & mark.hosts <> 0 AND " JOB_ROWS_IN_SPAN( \
        "first_at", \
        "last_at") " UNION SELECT result FROM job_rows WHERE " JOB_ROWS_PRUNED("(SELECT " \
                                                                               "max(last_at) " \
                                                                               "FROM job_marks " \
                                                                               "WHERE hosts IS " \
                                                                               "NULL)")

static void create_jobs(struct db *db)
{
    struct sql sql;
    FILE *out = begin_view(db, &sql, "jobs", "");

    fprintf(out,
            ", label AS id, job, results.name, owner AS user_name, account"
            ", CAST(" IS_CLAIMED " AS BOOLEAN) AS account_claimed"
            ", CASE WHEN now_ms < eligible THEN 'inactive' WHEN now_ms < started THEN 'unsent'"
            " WHEN now_ms < settled THEN 'in_progress' ELSE 'done' END AS stage"
            ", state AS last_state, CASE WHEN now_ms >= settled THEN CASE outcome"
            " WHEN %d THEN 'success' WHEN %d THEN 'client_error' WHEN %d THEN 'no_reply'"
            " WHEN %d THEN 'withdrawn' END END AS outcome, weight AS count, cpus, gpus",
            OUTCOME_SUCCESS, OUTCOME_CLIENT_ERROR, OUTCOME_NO_REPLY, OUTCOME_WITHDRAWN);
    print_time(out, db, "submitted", "submitted");
    print_time(out, db, "CASE WHEN now_ms >= eligible THEN eligible END", "eligible");
    print_time(out, db,
               "CASE WHEN now_ms >= started AND (job IS NULL OR EXISTS (SELECT 1 FROM"
               " attempt_events WHERE result = results.id AND attempt_events.started IS NOT NULL))"
               " THEN started END",
               "started");
    print_time(out, db, "CASE WHEN now_ms >= settled AND released = settled THEN settled END",
               "ended");
    print_seconds(out, "1", "elapsed_seconds");
    print_seconds(out, OWN_CPUS, "core_seconds");
    print_seconds(out, "gpus", "gpu_seconds");
    fputs(", submitted AS submitted_ms, settled AS done_ms", out);
    print_seconds(out, CLAIMED_CPUS, "core_seconds_claimed");
    job_row_print_view_columns(out, "valid_ms <= now_ms AND stale_id IS NULL");
    fprintf(out,
            " FROM (SELECT %s AS now_ms) AS clock"
            " CROSS JOIN clusters JOIN results ON results.cluster = clusters.id"
            " LEFT JOIN job_rows ON job_rows.result = results.id"
            " LEFT JOIN (" STALE_ROWS ") AS stale ON stale_id = results.id"
            " WHERE weight > 0 AND submitted <= now_ms",
            now_sql(db));
    db_script_own(db, sql_end(&sql));
}

/* As state_of in grid.c. */
static void create_hosts(struct db *db)
{
    struct sql sql;
    FILE *out = begin_view(db, &sql, "hosts", "");

    fputs(", hosts.name AS host, CASE WHEN online > 0 THEN CASE WHEN drained > 0 THEN 'drained'"
          "  WHEN held = 0 AND (listed > 0 OR occupied = 0) THEN 'idle' ELSE 'busy' END"
          " WHEN listed > 0 OR (known > 0 AND retired = 0) THEN"
          "  CASE WHEN first_heard <= now_ms THEN 'offline' ELSE 'never_heard' END"
          " WHEN retired > 0 THEN 'retired' ELSE 'forgotten' END AS state",
          out);
    print_time(out, db, "CASE WHEN first_heard <= now_ms THEN first_heard END", "first_heard");
    fprintf(out,
            " FROM (SELECT %s AS now_ms) AS clock CROSS JOIN hosts"
            " JOIN clusters ON clusters.id = hosts.cluster"
            " LEFT JOIN state_history ON kind = %d AND subject = hosts.id AND at = (SELECT max(at) "
            "FROM state_history"
            "  WHERE kind = %d AND subject = hosts.id AND at <= now_ms)"
            " WHERE first_heard <= now_ms OR listed > 0 OR retired > 0",
            now_sql(db), SUBJECT_HOST, SUBJECT_HOST);
    db_script_own(db, sql_end(&sql));
}

#define TOTAL(constant, name) ", CAST(coalesce(sum(" #name "), 0) AS INTEGER) AS " #name

/* The counter rows that sum to a tick's counts: at each width, those that no wider row includes. */
#define CHANGES \
    "counters.cluster = ticks.cluster AND width = narrow" \
    " AND at >= (last_at + 1) / wide * wide AND at < (last_at + 1) / narrow * narrow"

static void create_grid(struct db *db)
{
    struct sql sql;
    FILE *out = begin_view(db, &sql, "grid", "");

    print_time(out, db, "tick", "time");
    fputs(", tick AS time_ms" STORED_COUNTERS(TOTAL), out);
    fputs(" FROM clusters JOIN ticks ON ticks.cluster = clusters.id CROSS JOIN (", out);
    for (size_t i = 0; i < COUNT_OF(counter_widths); i++)
        fprintf(out, "%sSELECT CAST(%" PRId64 " AS INTEGER) AS narrow, %" PRId64 " AS wide",
                i > 0 ? " UNION ALL " : "", counter_widths[i],
                i + 1 < COUNT_OF(counter_widths) ? counter_widths[i + 1] : NEVER);
    /* OFFSET keeps PostgreSQL to the index. */
    fputs(db_is_postgres(db) ? ") AS levels LEFT JOIN LATERAL (SELECT * FROM counters"
                               " WHERE " CHANGES " OFFSET 0) AS changes ON true"
                             : ") AS levels LEFT JOIN counters ON " CHANGES,
          out);
    fputs(" GROUP BY clusters.name, tick", out);
    db_script_own(db, sql_end(&sql));
}

#define SO_FAR(constant, name) ", CAST(sum(sum(" #name ")) OVER so_far AS INTEGER) AS " #name

static void create_resources(struct db *db)
{
    struct sql sql;
    FILE *out = begin_view(db, &sql, "capacity", "");

    print_time(out, db, "at", "time");
    fputs(", at AS time_ms, until_ms" CAPACITY_COLUMNS(RESOURCE_NAME), out);
    fputs(" FROM (SELECT cluster, at, lead(at) OVER so_far AS until_ms" CAPACITY_COLUMNS(SO_FAR),
          out);
    fputs(" FROM capacity_changes GROUP BY cluster, at"
          " WINDOW so_far AS (PARTITION BY cluster ORDER BY at)) AS sums"
          " JOIN clusters ON clusters.id = sums.cluster WHERE cores > 0",
          out);
    db_script_own(db, sql_end(&sql));

    out = begin_view(db, &sql, "load", "");
    print_time(out, db, "at", "time");
    fprintf(out,
            ", at AS time_ms, hosts, CAST(busy_cores AS DOUBLE PRECISION) / %d AS used_cores"
            ", CASE WHEN cards > 0 THEN CAST(busy_gpus AS DOUBLE PRECISION) / %d END AS used_gpus"
            " FROM clusters JOIN load_minutes ON cluster = clusters.id WHERE hosts > 0",
            LOAD_UNIT, LOAD_UNIT);
    db_script_own(db, sql_end(&sql));
}

void sql_views_create(struct db *db)
{
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        if (tables_is_narrow(*kind))
            sample_rows_create_view(db, *kind);
        if (tables_is_pruned(*kind))
            create_samples(db, *kind);
        if ((*kind)->has_hours)
            create_hours(db, *kind);
    }
    create_jobs(db);
    create_hosts(db);
    create_grid(db);
    create_resources(db);
}
