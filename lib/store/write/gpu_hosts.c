#include "lib/store/write/gpu_hosts.h"

#include <stdlib.h>

#include "lib/store/read/gpu_hosts.h"

void gpu_hosts_write(struct db *db, id_list *hosts, struct job_marks *marks)
{
    static const struct db_table table = {.name = "gpu_hosts", .columns = "host", .key = "host"};
    struct db_bulk bulk = {0};
    id_list known = {0};

    if (hosts->count == 0)
        return;
    id_list_sort(hosts);
    for (size_t i = 0; i < hosts->count; i++)
        db_bulk_add(&bulk, WITH(NUMBER(hosts->items[i])));
    db_read_ids(db_query_each(db, "SELECT host FROM gpu_hosts WHERE host = ?1", &bulk), &known);
    id_list_sort(&known);
    for (size_t i = 0; i < hosts->count; i++) {
        if (id_list_has(known.items, known.count, hosts->items[i]))
            continue;
        db_bulk_add(&bulk, WITH(NUMBER(hosts->items[i])));
        job_marks_add_span(marks, host_span_of(hosts->items[i], GPU_HOSTS_AT, GPU_HOSTS_AT));
    }
    db_insert(db, &table, &bulk);
    free(known.items);
    free(hosts->items);
    *hosts = (id_list){0};
}

void gpu_hosts_recall(struct db *db, id_list *hosts)
{
    db_read_ids(db_query(db, "SELECT DISTINCT host FROM gpu_samples", WITH_NOTHING), hosts);
    db_read_ids(
        db_query(db, "SELECT DISTINCT host FROM listing_samples WHERE gpus > 0", WITH_NOTHING),
        hosts);
}
