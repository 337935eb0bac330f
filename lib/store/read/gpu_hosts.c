#include "lib/store/read/gpu_hosts.h"

#include "lib/store/db/lookups.h"
#include "lib/store/read/reliance.h"

bool gpu_hosts_ran(struct store *store, const struct attempt_row *attempt)
{
    struct db_rows *rows =
        db_lookup(store->db,
                  "SELECT host, EXISTS (SELECT 1 FROM gpu_hosts WHERE gpu_hosts.host = placed.host)"
                  " FROM result_hosts AS placed WHERE result = ?1",
                  WITH(NUMBER(attempt->id)));
    bool has_gpus = false;

    while (db_next(rows)) {
        rely_on_host(store, db_number(rows, 0), GPU_HOSTS_AT, GPU_HOSTS_AT);
        has_gpus |= db_number(rows, 1) == 1;
    }
    return has_gpus;
}
