#include "query/cli/commands/db_copy.h"

#include "lib/store/admin/copy.h"
#include "query/cli/input.h"
#include "query/cli/progress.h"

static void tell_progress(void *context, const char *table, int64_t rows)
{
    progress_update(context, table, rows, 0, 0);
}

json_object *db_copy_run(const struct invocation *invocation, struct error *error)
{
    const char *target = request_text(&invocation->request, "to");

    if (target == NULL) {
        error_set(error, "copy needs --to, with the path or URL of the new store");
        return NULL;
    }
    if (input_is_same_file(invocation->db, target)) {
        error_set(error, "the target is the source too; name the source with --db");
        return NULL;
    }

    struct progress progress = progress_begin("rows");
    const struct copy_request request = {
        .from = invocation->db,
        .to = target,
        .is_to_configured = input_is_same_file(target, invocation->config.db),
        .replaces = request_text(&invocation->request, "replace") != NULL,
        .observe = tell_progress,
        .context = &progress,
    };
    const int64_t rows = copy_store(&request, error);
    json_object *reply = rows >= 0 ? reply_new() : NULL;

    progress_clear(&progress);
    if (reply != NULL)
        reply_put(reply, "rows_copied", reply_number(rows));
    return reply;
}
