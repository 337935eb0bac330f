#include "lib/store/db/schema.h"

#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/tasks.h"
#include "lib/store/db/grid_columns.h"
#include "lib/store/db/job_row.h"
#include "lib/store/db/partitions.h"
#include "lib/store/db/resource_columns.h"
#include "lib/store/db/rollup_row.h"
#include "lib/store/db/sql_views.h"
#include "lib/store/db/sqlite.h"
#include "lib/store/db/tables.h"

#define COUNTER_COLUMN(constant, name) ", " #name " INTEGER NOT NULL DEFAULT 0"

/* clang-format off */
static const char *const statements[] = {
    "CREATE TABLE ledger (stream INTEGER, first_seq INTEGER, last_seq INTEGER NOT NULL,"
    " first_at INTEGER NOT NULL, last_at INTEGER NOT NULL, first_heard INTEGER NOT NULL,"
    " PRIMARY KEY (stream, first_seq)) WITHOUT ROWID",

    "CREATE TABLE reloads (id INTEGER PRIMARY KEY, version INTEGER NOT NULL,"
    " samples_before INTEGER NOT NULL, rollups_before INTEGER NOT NULL,"
    " jobs_before INTEGER NOT NULL)",

    "CREATE TABLE reload_ranges (stream INTEGER, reload INTEGER, first_seq INTEGER,"
    " last_seq INTEGER NOT NULL, PRIMARY KEY (stream, reload, first_seq)) WITHOUT ROWID",

    "CREATE TABLE streams (stream INTEGER, host INTEGER NOT NULL, named_by INTEGER NOT NULL,"
    " producer INTEGER NOT NULL, epoch INTEGER NOT NULL, heard INTEGER NOT NULL,"
    " dropped INTEGER NOT NULL, PRIMARY KEY (stream)) WITHOUT ROWID",

    "CREATE TABLE arrival_times (stream INTEGER, slot INTEGER, seq INTEGER NOT NULL, at INTEGER NOT NULL,"
    " arrived INTEGER NOT NULL, PRIMARY KEY (stream, slot)) WITHOUT ROWID",

    "CREATE TABLE read_offsets (path TEXT PRIMARY KEY, inode INTEGER, position INTEGER,"
    " fingerprint INTEGER)",

    "CREATE TABLE rejects (id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, at INTEGER NOT NULL,"
    " origin TEXT NOT NULL, reason TEXT NOT NULL, line TEXT NOT NULL)",

    "CREATE TABLE clusters (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",

    "CREATE TABLE hosts (id INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, name TEXT NOT NULL,"
    " first_heard INTEGER NOT NULL, most_cpus INTEGER, UNIQUE (cluster, name))",

    "CREATE TABLE horizons (tier INTEGER PRIMARY KEY, at INTEGER NOT NULL)",

    "CREATE TABLE ticks (cluster INTEGER, tick INTEGER, first_at INTEGER NOT NULL,"
    " last_at INTEGER NOT NULL, PRIMARY KEY (cluster, tick)) WITHOUT ROWID",

    "CREATE TABLE import_ranges (cluster INTEGER, first_at INTEGER, last_at INTEGER,"
    " PRIMARY KEY (cluster, first_at, last_at)) WITHOUT ROWID",

    "CREATE TABLE polls (cluster INTEGER, hour INTEGER, last_at INTEGER NOT NULL,"
    " overdue_at INTEGER NOT NULL, PRIMARY KEY (cluster, hour)) WITHOUT ROWID",

    "CREATE TABLE counters (cluster INTEGER, width INTEGER, at INTEGER"
    STORED_COUNTERS(COUNTER_COLUMN) ", PRIMARY KEY (cluster, width, at)) WITHOUT ROWID",

    "CREATE TABLE capacity_changes (cluster INTEGER, at INTEGER, partitions TEXT"
    CAPACITY_COLUMNS(COUNTER_COLUMN) ", PRIMARY KEY (cluster, at, partitions)) WITHOUT ROWID",

    "CREATE TABLE capacity_horizon (one INTEGER PRIMARY KEY, at INTEGER NOT NULL)",

    "CREATE TABLE load_minutes (cluster INTEGER, at INTEGER"
    LOAD_COLUMNS(COUNTER_COLUMN) ", PRIMARY KEY (cluster, at)) WITHOUT ROWID",

    "CREATE TABLE state_history (kind INTEGER, subject INTEGER, at INTEGER, held INTEGER NOT NULL,"
    " listed INTEGER NOT NULL, drained INTEGER NOT NULL, retired INTEGER NOT NULL,"
    " online INTEGER NOT NULL, known INTEGER NOT NULL, occupied INTEGER NOT NULL,"
    " PRIMARY KEY (kind, subject, at)) WITHOUT ROWID",

    "CREATE TABLE batches (id INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, name TEXT NOT NULL,"
    " scope TEXT NOT NULL, opens INTEGER, closes INTEGER, UNIQUE (cluster, name, scope))",

    "CREATE TABLE results (id INTEGER PRIMARY KEY, cluster INTEGER NOT NULL, ident TEXT NOT NULL,"
    " submitted INTEGER NOT NULL, batch INTEGER, workunit TEXT, owner TEXT, account TEXT,"
    " label TEXT, name TEXT, state TEXT, job INTEGER, weight INTEGER, cpus INTEGER, gpus INTEGER,"
    " eligible INTEGER, started INTEGER, released INTEGER, settled INTEGER, suspended_ms INTEGER,"
    " outcome INTEGER, UNIQUE (ident, cluster, submitted));"
    "CREATE INDEX results_by_start ON results (cluster, submitted);"
    "CREATE INDEX results_by_end ON results (cluster, settled);"
    "CREATE INDEX results_by_batch ON results (batch, submitted)",

    "CREATE TABLE result_hosts (result INTEGER, host INTEGER, PRIMARY KEY (result, host))"
    " WITHOUT ROWID",

    "CREATE TABLE gpu_hosts (host INTEGER, PRIMARY KEY (host)) WITHOUT ROWID",

    "CREATE TABLE eligible_periods (result INTEGER, since INTEGER, until INTEGER NOT NULL,"
    " PRIMARY KEY (result, since)) WITHOUT ROWID",

    "CREATE TABLE full_polls (cluster INTEGER, at INTEGER, previous INTEGER NOT NULL,"
    " PRIMARY KEY (cluster, at)) WITHOUT ROWID",

    "CREATE TABLE unfinished (result INTEGER PRIMARY KEY, cluster INTEGER NOT NULL,"
    " heard INTEGER NOT NULL, gone INTEGER NOT NULL);"
    "CREATE INDEX unfinished_by_end ON unfinished (cluster, gone)",

    "CREATE TABLE first_seen (batch INTEGER, workunit TEXT, owner TEXT, account TEXT,"
    " cluster INTEGER NOT NULL, first_at INTEGER NOT NULL, weight INTEGER NOT NULL,"
    " members INTEGER NOT NULL, PRIMARY KEY (batch, workunit, owner, account)) WITHOUT ROWID;"
    "CREATE INDEX firsts_by_time ON first_seen (cluster, first_at)",

    "CREATE TABLE usage_totals (cluster INTEGER, owner TEXT, account TEXT,"
    " results INTEGER NOT NULL, core_ms NUMERIC NOT NULL, gpu_ms NUMERIC NOT NULL,"
    " account_batches INTEGER NOT NULL, account_workunits INTEGER NOT NULL,"
    " owner_batches INTEGER NOT NULL, owner_workunits INTEGER NOT NULL,"
    " claimed_results INTEGER NOT NULL, claimed_core_ms NUMERIC NOT NULL,"
    " PRIMARY KEY (cluster, owner, account)) WITHOUT ROWID",
};
/* clang-format on */

static void create_hours(struct db *db, const struct kind *kind)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "CREATE TABLE %s_hours (at INTEGER, host INTEGER", kind->name);
    rollup_row_print_columns(out, kind);
    fprintf(out, "%s, PRIMARY KEY (at, host))",
            kind == &kind_tasks ? ", series_samples INT DEFAULT 0, series BLOB" : "");
    /* With room on the page for a row's new version, an update leaves the indexes alone. */
    if (db_is_postgres(db))
        fputs(" WITH (fillfactor = 49)", out);
    fprintf(out, "; CREATE INDEX %s_hours_by_host ON %s_hours (host, at)", kind->name, kind->name);
    db_script_own(db, sql_end(&sql));
}

/* A running job's row changes each epoch, so it stays in its page, and is vacuumed often. */
static void create_summaries(struct db *db)
{
    db_script(db, "CREATE TABLE job_summaries (job INTEGER, incarnation INTEGER, last_at INTEGER,"
                  " host INT, packed BLOB, PRIMARY KEY (job, host, incarnation))");
    if (db_is_postgres(db))
        db_script(db, "ALTER TABLE job_summaries ALTER packed SET STORAGE EXTERNAL,"
                      " SET (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.01)");
}

/* Frees the name. */
static bool lacks_table(struct db *db, char *name)
{
    const bool lacks = !db_has_column(db, name, NULL);

    free(name);
    return lacks;
}

static int64_t add_tables(struct db *db)
{
    int64_t added = 0;

    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        const char *name = statements[i] + strlen("CREATE TABLE ");

        if (lacks_table(db, memory_check(strndup(name, strcspn(name, " "))))) {
            db_script(db, statements[i]);
            added++;
        }
    }
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        if (lacks_table(db, tables_name(*kind))) {
            tables_create(db, *kind);
            added++;
        }
        if ((*kind)->has_hours && lacks_table(db, memory_printf("%s_hours", (*kind)->name))) {
            create_hours(db, *kind);
            added++;
        }
    }
    if (!db_has_column(db, "job_rows", NULL)) {
        job_row_create_tables(db);
        added++;
    }
    if (!db_has_column(db, "job_summaries", NULL)) {
        create_summaries(db);
        added++;
    }
    partitions_create_tables(db);
    return added;
}

void schema_create(struct db *db)
{
    add_tables(db);
    db_script(db, SCHEMA_TASKS_INDEX);
    sql_views_create(db);
    db_set_version(db, SCHEMA_VERSION);
}

/* Neither engine rewrites a table for a column with a constant default. */
int64_t schema_complete(struct db *db)
{
    struct db *model = sqlite_open_scratch();
    int64_t added = add_tables(db);

    schema_create(model);

    struct db_rows *rows =
        db_query(model,
                 "SELECT tables.name, columns.name, columns.type, coalesce(dflt_value, 'NULL')"
                 " FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns"
                 " WHERE tables.type = 'table' ORDER BY tables.rowid, cid",
                 WITH_NOTHING);
    while (db_next(rows)) {
        if (db_has_column(db, db_text(rows, 0), db_text(rows, 1)))
            continue;
        db_script_own(db, memory_printf("ALTER TABLE %s ADD COLUMN \"%s\" %s DEFAULT %s",
                                        db_text(rows, 0), db_text(rows, 1), db_text(rows, 2),
                                        db_text(rows, 3)));
        added++;
    }
    db_close(model);
    return added;
}
