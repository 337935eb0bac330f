#include "lib/store/read/gpu_hosts.h"

#include "lib/store/db/internal.h"

bool gpu_hosts_ran(struct store *store, const struct attempt_row *attempt)
{
    return db_ask(store->db,
                  "SELECT 1 FROM result_hosts JOIN gpu_hosts USING (host) WHERE result = ?1"
                  " LIMIT 1",
                  WITH(NUMBER(attempt->id))) == 1;
}
