/* The input as a packed job summary, and as an hour's packed series. */
#include "lib/store/db/packed/series.h"
#include "lib/store/db/packed/summary.h"
#include "lib/store/db/sqlite.h"
#include "tests/fuzz/fuzz.h"

static void try_summary(struct db *db, struct db_rows *rows)
{
    struct summary summary;

    if (!summary_read(db, rows, 0, SUMMARY_WHOLE, &summary))
        return;
    for (size_t i = 0; i < summary.buckets.count; i++)
        REQUIRE(summary.buckets.items[i].since < summary.buckets.items[i].until, "a bucket");
    summary_free(&summary);
}

static void try_series(struct db *db, struct db_rows *rows)
{
    const int64_t hour = number_floor(FUZZ_NOW, HOUR_MS);
    struct series series = {0};
    const bool is_sound = series_read(db, rows, 1, hour, &series);

    for (size_t i = 0; is_sound && i < series.samples.count; i++)
        REQUIRE(number_floor(series.samples.items[i].at, HOUR_MS) == hour, "a sample");
    series_free(&series);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct db *db = sqlite_open_scratch();
    struct db_rows *rows =
        db_query(db, "SELECT ?1, ?2",
                 WITH(NUMBER(FUZZ_NOW), BLOB(size > 0 ? data : (const uint8_t *)"", size)));

    if (db_next(rows)) {
        try_summary(db, rows);
        try_series(db, rows);
    }
    db_stop(rows);
    db_close(db);
    return 0;
}
