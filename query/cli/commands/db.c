/* gridlog db: migrates, prunes, repairs, copies or distributes the store, or grants a role. */
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/store/admin/citus.h"
#include "lib/store/admin/copy.h"
#include "lib/store/admin/grants.h"
#include "lib/store/admin/migrations.h"
#include "lib/store/admin/retention.h"
#include "query/cli/input.h"
#include "query/cli/progress.h"
#include "query/cli/row_filling.h"
#include "query/cli/table.h"

static const struct flag flags[] = {
    {.name = "to", .value = "STORE", .help = "for copy: the new store, a path or a URL"},
    {.name = "replace", .help = "for copy: discard what that store has, as in a restore"},
    {.name = "force", .help = "for prune: as of a --now that is in the future"},
    {0},
};

struct action_context {
    const struct invocation *invocation;
    struct store *store; /* open for changes, if the action needs it */
    json_object *reply;
};

static void put_cutoffs(json_object *reply, struct cutoffs cutoffs)
{
    static const char *const keys[TIER_COUNT] = {"samples_kept_from", "rollups_kept_from",
                                                 "jobs_kept_from"};

    for (int tier = 0; tier < TIER_COUNT; tier++)
        reply_put(reply, keys[tier], reply_time(cutoffs.of[tier] > 0 ? cutoffs.of[tier] : ABSENT));
}

static bool move_cutoffs_back(struct store *store, const struct config *config, struct error *error)
{
    const int64_t now = clock_wall_ms();
    struct cutoffs wanted;
    struct cutoffs before;

    cutoffs_by_lines(store, config, now, &wanted);
    /* Pruned jobs still count in the totals, so none that has ended may come back. */
    wanted.of[TIER_JOBS] = now;
    if (!retention_move_back(store, wanted, &before, error))
        return false;
    if (wanted.of[TIER_SAMPLES] < before.of[TIER_SAMPLES] ||
        wanted.of[TIER_ROLLUPS] < before.of[TIER_ROLLUPS])
        log_say("the loader, or 'gridlog load', will bring back the pruned samples and rollups "
                "that the archive has and the retention keeps");
    if (wanted.of[TIER_JOBS] < before.of[TIER_JOBS])
        log_say("all ended jobs were pruned; only a new store, loaded from the archive, has them");
    return true;
}

static bool repair(const struct action_context *action, struct error *error)
{
    if (!move_cutoffs_back(action->store, &action->invocation->config, error))
        return false;
    put_cutoffs(action->reply, store_cutoffs(action->store));
    return true;
}

/* A store of version 1 may have been pruned under a wrong clock. */
static bool repair_if_needed(const struct invocation *invocation, struct error *error)
{
    struct store *store = store_open(invocation->db, STORE_CHANGE, error);
    const int64_t latest = cutoffs_as_of(&invocation->config, clock_wall_ms()).of[TIER_SAMPLES];
    const bool is_sound = store != NULL && (store_cutoffs(store).of[TIER_SAMPLES] <= latest ||
                                            move_cutoffs_back(store, &invocation->config, error));

    store_close(store);
    return is_sound;
}

static void tell_moved(const struct migration *migration, const char *table, int64_t position,
                       int64_t size)
{
    progress_update(migration->context, table, migration->rows, position, size);
}

static bool migrate(const struct action_context *action, struct error *error)
{
    struct progress progress = progress_begin("rows");
    struct migration migration = {tell_moved, .context = &progress};
    const bool is_done = store_migrate(action->invocation->db, &migration, error);

    progress_clear(&progress);
    if (!is_done || (migration.from == 1 && !repair_if_needed(action->invocation, error)))
        return false;
    if (migration.to > 0)
        row_filling_run(action->invocation, RENEW_ALL);
    reply_put(action->reply, "version_before", reply_number(migration.from));
    reply_put(action->reply, "version", reply_number(migration.to));
    reply_put(action->reply, "tables_and_columns_added", reply_number(migration.added));
    reply_put(action->reply, "rows_rewritten", reply_number(migration.rows));
    return true;
}

static bool prune(const struct action_context *action, struct error *error)
{
    const struct request *request = &action->invocation->request;
    const struct config *config = &action->invocation->config;

    if (request->now > clock_wall_ms() + MINUTE_MS && request_text(request, "force") == NULL)
        return request_refuse(error, "--now is in the future, so this would delete what the "
                                     "retention still keeps; add --force if that is meant");

    struct progress progress = progress_begin("rows");
    struct pruning pruning = {.cutoffs = cutoffs_as_of(config, request->now)};
    if (request_text(request, "now") == NULL)
        cutoffs_by_lines(action->store, config, request->now, &pruning.cutoffs);

    bool is_sound = true;
    while (!pruning.is_done && (is_sound = retention_prune(action->store, &pruning, error)))
        progress_update(&progress, pruning.compression.is_done ? "pruning" : "compressing",
                        pruning.rows + pruning.compression.rows, 0, 0);
    progress_clear(&progress);
    if (pruning.is_done)
        row_filling_run(action->invocation, RENEW_FOR_A_SECOND);
    put_cutoffs(action->reply, pruning.cutoffs);
    reply_put(action->reply, "rows_deleted", reply_number(pruning.rows));
    reply_put(action->reply, "partitions_dropped", reply_number(pruning.partitions));
    reply_put(action->reply, "partitions_compressed", reply_number(pruning.compression.partitions));
    return is_sound;
}

static void tell_progress(void *context, const char *table, int64_t rows)
{
    progress_update(context, table, rows, 0, 0);
}

static bool copy(const struct action_context *action, struct error *error)
{
    const struct invocation *invocation = action->invocation;
    const char *target = request_text(&invocation->request, "to");

    if (target == NULL)
        return request_refuse(error, "copy needs --to, with the path or URL of the new store");
    if (input_is_same_file(invocation->db, target))
        return request_refuse(error, "the target is the source too; name the source with --db");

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
    progress_clear(&progress);
    reply_put(action->reply, "rows_copied", reply_number(rows));
    return rows >= 0;
}

static bool grant(const struct action_context *action, struct error *error)
{
    const char *role = action->invocation->operands[1];
    bool was_made = false;

    if (!grants_grant(action->store, role, &was_made, error))
        return false;
    reply_put(action->reply, "role", reply_text(role));
    reply_put(action->reply, "role_created", json_object_new_boolean(was_made));
    return true;
}

static bool distribute(const struct action_context *action, struct error *error)
{
    struct citus_layout spread;

    if (!citus_distribute(action->store, &spread, error))
        return false;
    reply_put(action->reply, "tables_distributed", reply_number(spread.tables));
    reply_put(action->reply, "shards", reply_number(spread.shards));
    reply_put(action->reply, "workers", reply_number(spread.workers));
    return true;
}

static const struct action {
    const char *name;
    bool (*run)(const struct action_context *action, struct error *error);
    bool needs_store, takes_role;
} actions[] = {
    {"migrate", migrate, false, false}, {"prune", prune, true, false},
    {"repair", repair, true, false},    {"copy", copy, false, false},
    {"grant", grant, true, true},       {"distribute", distribute, true, false},
};

static bool run_action(struct action_context *context, struct error *error)
{
    const struct invocation *invocation = context->invocation;

    for (const struct action *action = actions; action < actions + COUNT_OF(actions); action++) {
        if (strcmp(invocation->operands[0], action->name) != 0)
            continue;
        if (action->takes_role != (invocation->operand_count == 2))
            return request_refuse(error, "%s %s", action->name,
                                  action->takes_role ? "needs the name of a role"
                                                     : "takes no argument");
        if (action->needs_store)
            context->store = store_open(invocation->db, STORE_CHANGE, error);
        return (!action->needs_store || context->store != NULL) && action->run(context, error);
    }
    return request_refuse(error, "'%s' is not an action; see 'gridlog db --help'",
                          invocation->operands[0]);
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    struct action_context context = {.invocation = invocation, .reply = reply_new()};
    const bool succeeded = run_action(&context, error);

    store_close(context.store);
    if (succeeded)
        return context.reply;
    if (error->code == ERROR_FAILED)
        error->code = ERROR_STORE_FAILED;
    json_object_put(context.reply);
    return NULL;
}

static void show(json_object *reply, enum format format)
{
    struct table_column columns[16];
    size_t count = 0;

    json_object_object_foreach (reply, key, value) {
        (void)value;
        if (strcmp(key, "success") != 0 && strcmp(key, "message") != 0 && count < COUNT_OF(columns))
            columns[count++] = (struct table_column){key, key, LOOK_PATH};
    }
    table_print_object(format, reply, columns, count);
}

const struct command command_db = {
    .name = "db",
    .summary = "Upkeep of the store: migrate, prune, repair, copy, grant or distribute",
    .flags = flags,
    .operand = "ACTION",
    .optional_operand = "ROLE",
    .settings = "store",
    .run = run,
    .show = show,
};
