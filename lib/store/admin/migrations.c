#include "lib/store/admin/migrations.h"

#include "lib/store/admin/citus.h"
#include "lib/store/admin/repack.h"
#include "lib/store/db/internal.h"
#include "lib/store/db/schema.h"
#include "lib/store/db/sql_views.h"
#include "lib/store/write/gpu_hosts.h"
#include "lib/store/write/jobs/contributions.h"
#include "lib/store/write/jobs/polls.h"
#include "lib/store/write/jobs/slurm_jobs.h"
#include "lib/store/write/reloads.h"

/* The tasks that claim too much, and by how much. */
#define EXCESS \
    "(SELECT results.id, results.cluster, owner, account, most_cpus," \
    " (results.cpus - most_cpus) * max(released - started - suspended_ms, 0) AS ms" \
    " FROM (SELECT result, host FROM task_events WHERE cpus > 1) AS tasks" \
    " JOIN hosts ON hosts.id = host JOIN results ON results.id = result" \
    " WHERE results.cpus > most_cpus) AS excess"

/* Host by host, since Citus cannot join its rollups with the coordinator's tables. */
static void recall_cpus(struct db *db)
{
    struct db_rows *rows =
        db_query(db,
                 "SELECT id, (SELECT max(cpus) FROM task_events WHERE host = hosts.id AND cpus > 1)"
                 " FROM hosts",
                 WITH_NOTHING);

    while (db_next(rows)) {
        const struct value host = NUMBER(db_number(rows, 0));
        int64_t cpus = db_ask(
            db, "SELECT cpus FROM node_hours WHERE host = ?1 AND cpus > 0 ORDER BY at DESC LIMIT 1",
            WITH(host));

        /* Only where the newest figure would lower a task are all of the host's rollups read. */
        if (cpus != ABSENT && cpus < db_number(rows, 1))
            cpus = db_ask(db, "SELECT max(cpus) FROM node_hours WHERE host = ?1", WITH(host));
        if (cpus != ABSENT)
            db_run(db, "UPDATE hosts SET most_cpus = ?2 WHERE id = ?1", WITH(host, NUMBER(cpus)));
    }
}

/* Version 1 did not limit a wrapped task to its host's CPUs. */
static void limit_task_cpus(struct db *db)
{
    db_script(db, SCHEMA_TASKS_INDEX);
    recall_cpus(db);
    db_script(
        db,
        "UPDATE usage_totals AS totals SET core_ms = core_ms - sums.ms,"
        " claimed_core_ms = claimed_core_ms - CASE WHEN sums.account <> '' THEN sums.ms ELSE 0 END"
        " FROM (SELECT cluster, owner, account, sum(ms) AS ms FROM " EXCESS
        "  GROUP BY cluster, owner, account) AS sums"
        " WHERE totals.cluster = sums.cluster AND totals.owner = sums.owner"
        " AND totals.account = sums.account;"
        "UPDATE results SET cpus = excess.most_cpus FROM " EXCESS " WHERE results.id = excess.id");
}

/* Only those since the oldest open attempt's last line matter. The ledger outlives the samples. */
static void recall_polls(struct db *db, int64_t cluster)
{
    const int64_t since =
        db_ask(db, "SELECT min(heard) FROM unfinished WHERE cluster = ?1 AND gone = ?2",
               WITH(NUMBER(cluster), NUMBER(NEVER)));
    struct db_rows *pollers =
        db_query(db,
                 "SELECT last_at, epoch, host, row_number() OVER (PARTITION BY host)"
                 " FROM streams JOIN hosts ON id = host JOIN ledger USING (stream)"
                 " WHERE cluster = ?1 AND producer = ?2",
                 WITH(NUMBER(cluster), NUMBER(DELIVERY_POLLER)));

    /* Host by host, since Citus cannot join its samples with the coordinator's tables. */
    while (db_next(pollers)) {
        polls_note(db, cluster, db_number(pollers, 0), db_number(pollers, 1));
        if (since == ABSENT || db_number(pollers, 3) > 1)
            continue;

        struct db_rows *rows =
            db_query(db,
                     "SELECT max(at), max(period) FROM poll_samples WHERE host = ?1 AND at >= ?2"
                     " AND source = '" SOURCE_POLL "' GROUP BY at / 3600000",
                     WITH(NUMBER(db_number(pollers, 2)), NUMBER(since)));
        while (db_next(rows))
            polls_note(db, cluster, db_number(rows, 0), db_number(rows, 1));
    }
}

/* Version 1 counted no cores or GPUs. The rest of those sums came from its samples. */
static void count_resources(struct store *store, const struct resource_changes *recalled,
                            id_list *gpu_hosts)
{
    struct writer writer = writer_begin(store);
    struct db_rows *rows =
        db_scan(store->db, "SELECT " ATTEMPT_ROW_COLUMNS ", cluster FROM results WHERE weight > 0",
                WITH_NOTHING);

    writer.resources = *recalled;
    while (db_next(rows)) {
        const struct attempt_row attempt = attempt_row_read(rows);

        writer.cluster = db_number(rows, ATTEMPT_ROW_COLUMN_COUNT);
        contributions_allocate(&writer, &attempt, 1);
    }
    gpu_hosts_write(store->db, gpu_hosts, &writer.marks);
    writer_finish(&writer);
}

/* In version 1, unfinished attempts never timed out and `polls` was empty. */
static void add_timeouts(struct store *store)
{
    struct db *db = store->db;
    grid_clusters clusters = {0};

    grid_read_clusters(store, &clusters);
    for (size_t i = 0; i < clusters.count; i++) {
        struct writer writer = writer_begin(store);

        writer.cluster = clusters.items[i].id;
        recall_polls(db, writer.cluster);
        slurm_jobs_refresh_all(&writer,
                               db_query(db, "SELECT result FROM unfinished WHERE cluster = ?1",
                                        WITH(NUMBER(writer.cluster))));
        writer_finish(&writer);
    }
    grid_free_clusters(&clusters);
}

/* Version 1 had other names for these. Returns how many it renamed. */
static int64_t rename_tables(struct db *db)
{
    static const char *const names[][2] = {
        {"beats", "arrival_times"}, {"censuses", "full_polls"}, {"covers", "import_ranges"},
        {"firsts", "first_seen"},   {"places", "read_offsets"}, {"spells", "eligible_periods"},
        {"steps", "state_history"},
    };
    int64_t renamed = 0;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (db_has_column(db, names[i][0], NULL) && !db_has_column(db, names[i][1], NULL)) {
            db_script_own(db,
                          memory_printf("ALTER TABLE %s RENAME TO %s", names[i][0], names[i][1]));
            renamed++;
        }
    }
    return renamed;
}

/* Returns whether rows are left to move. */
static bool migrate(struct store *store, struct migration *migration)
{
    struct db *db = store->db;
    const bool is_distributed = citus_is_distributed(store);
    struct resource_changes recalled = {0};
    id_list gpu_hosts = {0};

    if (is_distributed)
        citus_begin_changes(store);
    if (migration->from < 2) {
        resources_recall(db, &recalled);
        gpu_hosts_recall(db, &gpu_hosts);
    }

    const int64_t renamed = rename_tables(db);
    const bool moves_rows = repack_begin(store);
    migration->added = renamed + schema_complete(db);
    if (is_distributed)
        citus_distribute_tables(store);
    if (migration->from < 2) {
        limit_task_cpus(db);
        count_resources(store, &recalled, &gpu_hosts);
        add_timeouts(store);
    }
    if (migration->from < SCHEMA_VERSION)
        reloads_begin(db, (struct reload){.version = (int)migration->from});
    if (migration->from < SCHEMA_VERSION || migration->added > 0) {
        sql_views_create(db);
        db_set_version(db, moves_rows ? SCHEMA_UNFINISHED : SCHEMA_VERSION);
    }
    return moves_rows;
}

bool store_migrate_opened(struct store *store, struct migration *migration, struct error *error)
{
    store_become_owner(store);
    db_begin(store->db, STORE_WRITE);
    migration->from = db_version(store->db);
    if (!store_check_ours(store, migration->from, error))
        return false;
    if (migration->from == 0)
        return true;

    const bool resumes = migration->from == SCHEMA_UNFINISHED;
    const bool moves_rows = resumes || migrate(store, migration);
    migration->from = resumes ? 1 : migration->from;
    migration->to = SCHEMA_VERSION;
    return store_end_writing(store, error) &&
           (!moves_rows || repack_finish(store, migration, error) ||
            error_wrap(error, "the migration is unfinished, and goes on when it is run again"));
}

bool store_migrate(const char *location, struct migration *migration, struct error *error)
{
    struct store *store = store_connect(location, STORE_CHANGE, error);
    const bool is_done = store != NULL && store_migrate_opened(store, migration, error);

    store_close(store);
    return is_done;
}
