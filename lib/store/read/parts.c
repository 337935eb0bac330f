#include "lib/store/read/parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/db/tables.h"

static FILE *begin_select(struct sql *sql, const struct sample_choice *choice)
{
    FILE *out = sql_begin(sql);

    fputs("SELECT host, at, span", out);
    for (size_t i = 0; i < choice->field_count; i++)
        fprintf(out, ", \"%s\"", choice->kind->fields[choice->fields[i]].name);
    fprintf(out, " FROM %s_samples", choice->kind->name);
    return out;
}

static void visit_rows(struct db_rows *rows, const struct sample_choice *choice,
                       sample_visitor *visit, void *context)
{
    struct record sample;
    bool goes_on = true;

    record_init(&sample, choice->kind);
    while (goes_on && db_next(rows)) {
        sample.at = db_number(rows, 1);
        sample.span = db_number(rows, 2);
        for (int i = 0; i < (int)choice->field_count; i++)
            sample.values[choice->fields[i]] =
                db_value(rows, 3 + i, choice->kind->fields[choice->fields[i]].is_text);
        goes_on = visit(context, db_number(rows, 0), &sample);
    }
    db_stop(rows);
}

void parts_visit(struct store *store, const struct sample_choice *choice, const grid_hosts *hosts,
                 sample_visitor *visit, void *context)
{
    struct sql sql;

    if (hosts != NULL && hosts->count == 0)
        return;

    FILE *out = begin_select(&sql, choice);
    fputs(" WHERE at >= ?1 AND at < ?2", out);
    for (size_t i = 0; hosts != NULL && i < hosts->count; i++)
        fprintf(out, "%s%" PRId64 "%s", i == 0 ? " AND host IN (" : "", hosts->items[i].id,
                i + 1 < hosts->count ? "," : ")");
    visit_rows(db_scan(store->db, db_keep(store->db, sql_end(&sql)),
                       WITH(NUMBER(choice->from), NUMBER(choice->to))),
               choice, visit, context);
}

void parts_visit_at(struct store *store, const struct sample_choice *choice, const int64_t *times,
                    size_t count, sample_visitor *visit, void *context)
{
    struct db_bulk pairs = {0};
    struct sql sql;

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        db_bulk_add(&pairs, WITH(NUMBER(times[i]), NUMBER(choice->host)));
    begin_select(&sql, choice);
    visit_rows(tables_query_pairs(store->db, db_keep(store->db, sql_end(&sql)), &pairs), choice,
               visit, context);
}
