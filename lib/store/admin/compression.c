#include "lib/store/admin/compression.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/admin/citus.h"
#include "lib/store/db/partitions.h"
#include "lib/store/db/sample_rows.h"
#include "lib/store/db/tables.h"

/* After its end, a day waits this long for the samples that are on their way. */
#define GRACE_MS (30 * MINUTE_MS)

/* A slice is a day of this many hosts, but no less than an hour, which still compresses well. */
#define SLICE_HOSTS 200

#define OF_DAY " WHERE kind = ?1 AND day = ?2"
#define WITH_DAY(day) WITH(TEXT((day)->kind->name), NUMBER((day)->start))

struct day {
    struct db *db;
    const struct kind *kind;
    int64_t start;
    const char *name; /* its partition's; the copy's has "_next" added */
    int64_t cutoff;
    int64_t hosts;

    bool is_compressed;
    int64_t copied_until; /* ABSENT unless it is being copied */
    int64_t late_batches;
};

static void read_state(struct day *day)
{
    struct db_rows *rows = db_query(
        day->db, "SELECT is_compressed, copied_until FROM sample_days" OF_DAY, WITH_DAY(day));
    const bool is_listed = db_next(rows);

    day->is_compressed = is_listed && db_number(rows, 0) == 1;
    day->copied_until = is_listed ? db_number(rows, 1) : ABSENT;
    db_stop(rows);
    day->late_batches = db_ask(day->db, "SELECT count(*) FROM late_batches" OF_DAY, WITH_DAY(day));
}

/* A late batch adds a stripe of its own, which takes about a fifth of a host's compressed day. */
static bool needs_copy(const struct day *day)
{
    if (day->start + DAY_MS <= day->cutoff)
        return false;
    if (day->copied_until != ABSENT)
        return true;
    if (day->start < day->cutoff)
        return day->is_compressed;
    if (day->is_compressed)
        return day->late_batches > 4 + day->hosts / 4;
    return day->start + DAY_MS + GRACE_MS <= clock_wall_ms();
}

/* Moves on to the next day of the kind that needs a copy. False if there is none. */
static bool find_day(struct day *day)
{
    char *table = tables_name(day->kind);
    const int64_t from = day->start;
    id_list days = {0};
    bool is_found = false;

    partitions_read_days(day->db, table, &days);
    for (size_t i = 0; i < days.count && !is_found; i++) {
        if ((day->start = days.items[i]) >= from) {
            read_state(day);
            is_found = needs_copy(day);
        }
    }
    free(days.items);
    free(table);
    return is_found;
}

static void create_copy(const struct day *day)
{
    const bool compresses = day->start >= day->cutoff;
    char *copy = memory_printf("%s_next", day->name);
    char *indexes = partitions_indexes(day->kind, day->name, copy);

    /* With the constraint, attaching it reads no rows. */
    db_script_own(day->db,
                  memory_printf("CREATE TABLE %s (LIKE %s_data, CONSTRAINT in_day"
                                " CHECK (at >= %" PRId64 " AND at < %" PRId64 ")) USING %s; %s"
                                "SELECT create_distributed_table('%s', 'host',"
                                " colocate_with => '%s_data')",
                                copy, day->kind->name, day->start, day->start + DAY_MS,
                                compresses ? "columnar" : "heap", compresses ? "" : indexes, copy,
                                day->kind->name));
    free(indexes);
    free(copy);
}

/* No batch is under way, so each later one sees that the day is being copied. */
static void begin_copy(struct day *day)
{
    read_state(day);
    if (day->copied_until != ABSENT || !needs_copy(day))
        return;
    create_copy(day);
    db_run(day->db,
           "INSERT INTO sample_days (kind, day, is_compressed, copied_until) VALUES (?1, ?2, 0, ?2)"
           " ON CONFLICT (kind, day) DO UPDATE SET copied_until = ?2",
           WITH_DAY(day));
    db_run(day->db, "DELETE FROM late_batches" OF_DAY, WITH_DAY(day));
}

/* A host's samples of one socket, job or the like, one after another, compress best. */
static char *copy_slice_sql(const struct day *day)
{
    const struct kind *kind = day->kind;
    char *from = sample_rows_from(day->db, kind);
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(
        out,
        "INSERT INTO %s_next SELECT kept.*%s AND kept.at >= ?1 AND kept.at < ?2 ORDER BY kept.host",
        day->name, from);
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].need == FIELD_KEY)
            fprintf(out, ", kept.\"%s\"", kind->fields[i].name);
    }
    fputs(", kept.at", out);
    free(from);
    return sql_end(&sql);
}

/* It takes no lock that a loader needs. False if another program is at it. */
static bool copy_slice(const struct day *day, int64_t *rows)
{
    const int64_t length = number_max(DAY_MS * SLICE_HOSTS / number_max(day->hosts, 1), HOUR_MS);
    const int64_t until = number_min(day->copied_until + length, day->start + DAY_MS);
    struct db *db = day->db;

    db_script(db, "BEGIN");

    const bool is_mine =
        db_ask(db, "SELECT copied_until FROM sample_days" OF_DAY " FOR UPDATE SKIP LOCKED",
               WITH_DAY(day)) == day->copied_until;
    if (is_mine) {
        *rows += db_run(db, db_keep(db, copy_slice_sql(day)),
                        WITH(NUMBER(day->copied_until), NUMBER(until)));
        db_run(db, "UPDATE sample_days SET copied_until = ?3" OF_DAY,
               WITH(TEXT(day->kind->name), NUMBER(day->start), NUMBER(until)));
    }
    db_script(db, "COMMIT");
    return is_mine;
}

static bool has_copy(const struct day *day, const char *method)
{
    return db_ask(day->db,
                  "SELECT 1 FROM pg_class JOIN pg_am ON pg_am.oid = relam"
                  " WHERE pg_class.oid = to_regclass(?1 || '_next') AND amname LIKE ?2",
                  WITH(TEXT(day->name), TEXT(method))) == 1;
}

static void record_layout(const struct day *day, bool is_compressed)
{
    db_run(day->db,
           is_compressed ? "UPDATE sample_days SET is_compressed = 1, copied_until = NULL" OF_DAY
                         : "DELETE FROM sample_days" OF_DAY,
           WITH_DAY(day));
}

/* Whether the day is now compressed anew. While a reader has the table, the copy waits. */
static bool finish_copy(struct day *day)
{
    const char *kind = day->kind->name;
    const bool compresses = has_copy(day, "columnar");

    read_state(day);
    if (day->copied_until != ABSENT && day->late_batches > 0) {
        db_script_own(day->db, memory_printf("DROP TABLE %s_next", day->name));
        record_layout(day, day->is_compressed);
    }
    if (day->copied_until != day->start + DAY_MS || day->late_batches > 0)
        return false;
    db_script_own(
        day->db,
        memory_printf(PARTITIONS_UNLESS_LOCKED(
                          "LOCK ONLY %s_data; DROP TABLE %s; ALTER TABLE %s_next RENAME TO %s;"
                          " ALTER TABLE %s_data ATTACH PARTITION %s"
                          " FOR VALUES FROM (%" PRId64 ") TO (%" PRId64 ");"
                          " UPDATE %s_defaults SET replaced = NULL"
                          " WHERE at = %" PRId64 " AND replaced IS NOT NULL;"),
                      kind, day->name, day->name, day->name, kind, day->name, day->start,
                      day->start + DAY_MS, kind, day->start));
    if (has_copy(day, "%"))
        return false;
    record_layout(day, compresses);
    return compresses;
}

static bool work_on(struct store *store, struct day *day, struct compression *compression,
                    struct error *error)
{
    const bool is_new = day->copied_until == ABSENT;

    compression->day = day->start;
    if (!is_new && day->copied_until < day->start + DAY_MS && day->late_batches == 0) {
        compression->day += copy_slice(day, &compression->rows) ? 0 : DAY_MS;
        return store_check(store, error) || store_roll_back(store);
    }
    if ((is_new && !citus_enable_columnar(store, error)) || !store_begin_writing(store, error))
        return false;
    if (is_new) {
        begin_copy(day);
    } else {
        compression->partitions += finish_copy(day);
        compression->day += DAY_MS;
    }
    return store_end_writing(store, error);
}

bool compression_step(struct store *store, struct compression *compression, struct error *error)
{
    struct day day = {store->db, .start = compression->day};

    compression->is_done = !citus_is_distributed(store);
    if (!compression->is_done) {
        day.cutoff = store_cutoffs(store).of[TIER_SAMPLES];
        day.hosts = db_ask(store->db, "SELECT count(*) FROM hosts", WITH_NOTHING);
    }
    for (; !compression->is_done; compression->kind++, day.start = 0) {
        day.kind = record_kinds[compression->kind];
        compression->is_done = day.kind == NULL;
        if (day.kind != NULL && tables_is_narrow(day.kind) && find_day(&day)) {
            char *name = partitions_name(day.kind, day.start);

            day.name = name;

            const bool succeeded = work_on(store, &day, compression, error);
            free(name);
            return succeeded;
        }
    }
    return store_check(store, error) || store_roll_back(store);
}

void compression_discard(struct store *store, const struct kind *kind)
{
    id_list days = {0};

    if (db_is_postgres(store->db))
        db_read_ids(db_query(store->db, "DELETE FROM sample_days WHERE kind = ?1 RETURNING day",
                             WITH(TEXT(kind->name))),
                    &days);
    for (size_t i = 0; i < days.count; i++) {
        char *name = partitions_name(kind, days.items[i]);

        db_script_own(store->db,
                      memory_printf("DROP TABLE %s; DROP TABLE IF EXISTS %s_next", name, name));
        free(name);
    }
    free(days.items);
}
