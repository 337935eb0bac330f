#include <stdio.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/store/admin/citus.h"
#include "lib/store/admin/grants.h"
#include "lib/store/admin/migrations.h"
#include "lib/store/admin/retention.h"
#include "query/cli/commands/db_copy.h"
#include "query/cli/progress.h"
#include "query/cli/table.h"

static const struct flag flags[] = {
    {.name = "to", .value = "STORE", .help = "for copy: the new store, a path or a URL"},
    {.name = "replace", .help = "for copy: discard what that store has, as in a restore"},
    {.name = "force", .help = "for prune: as of a --now that is in the future"},
    {0},
};

static void put_horizons(json_object *reply, struct cutoffs horizons)
{
    static const char *const keys[TIER_COUNT] = {"samples_kept_from", "rollups_kept_from",
                                                 "jobs_kept_from"};

    for (int tier = 0; tier < TIER_COUNT; tier++)
        reply_put(reply, keys[tier],
                  reply_time(horizons.of[tier] > 0 ? horizons.of[tier] : ABSENT));
}

static bool move_horizons_back(struct store *store, const struct config *config,
                               struct error *error)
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

static json_object *repair(const struct invocation *invocation, struct error *error)
{
    struct store *store = store_open(invocation->db, STORE_CHANGE, error);
    json_object *reply = NULL;

    if (store != NULL && move_horizons_back(store, &invocation->config, error)) {
        reply = reply_new();
        put_horizons(reply, retention_read(store));
    }
    store_close(store);
    return reply;
}

/* A store of version 1 may have been pruned under a wrong clock. */
static bool repair_if_needed(const struct invocation *invocation, struct error *error)
{
    struct store *store = store_open(invocation->db, STORE_CHANGE, error);
    const int64_t latest = cutoffs_as_of(&invocation->config, clock_wall_ms()).of[TIER_SAMPLES];
    const bool is_sound = store != NULL && (retention_read(store).of[TIER_SAMPLES] <= latest ||
                                            move_horizons_back(store, &invocation->config, error));

    store_close(store);
    return is_sound;
}

static json_object *migrate(const struct invocation *invocation, struct error *error)
{
    struct store_versions versions;

    if (!store_migrate(invocation->db, &versions, error) ||
        (versions.from == 1 && !repair_if_needed(invocation, error)))
        return NULL;

    json_object *reply = reply_new();
    reply_put(reply, "version_before", reply_number(versions.from));
    reply_put(reply, "version", reply_number(versions.to));
    reply_put(reply, "tables_and_columns_added", reply_number(versions.added));
    return reply;
}

static json_object *prune(const struct invocation *invocation, struct error *error)
{
    const struct request *request = &invocation->request;

    if (request->now > clock_wall_ms() + MINUTE_MS && request_text(request, "force") == NULL) {
        error_set(error, "--now is in the future, so this would delete what the retention still "
                         "keeps; add --force if that is meant");
        return NULL;
    }

    struct store *store = store_open(invocation->db, STORE_CHANGE, error);
    if (store == NULL)
        return NULL;

    struct progress progress = progress_begin("rows");
    struct pruning pruning = {.horizons = cutoffs_as_of(&invocation->config, request->now)};
    if (request_text(request, "now") == NULL)
        cutoffs_by_lines(store, &invocation->config, request->now, &pruning.horizons);
    while (!pruning.is_done && retention_prune(store, &pruning, error))
        progress_update(&progress, "pruning", pruning.rows, 0, 0);
    progress_clear(&progress);
    store_close(store);
    if (!pruning.is_done)
        return NULL;

    json_object *reply = reply_new();
    put_horizons(reply, pruning.horizons);
    reply_put(reply, "rows_deleted", reply_number(pruning.rows));
    reply_put(reply, "partitions_dropped", reply_number(pruning.partitions));
    return reply;
}

static json_object *grant(const struct invocation *invocation, struct error *error)
{
    struct store *store = store_open(invocation->db, STORE_CHANGE, error);
    json_object *reply = NULL;
    bool was_made = false;

    if (store != NULL && grants_grant(store, invocation->operands[1], &was_made, error)) {
        reply = reply_new();
        reply_put(reply, "role", reply_text(invocation->operands[1]));
        reply_put(reply, "role_created", json_object_new_boolean(was_made));
    }
    store_close(store);
    return reply;
}

static json_object *distribute(const struct invocation *invocation, struct error *error)
{
    struct store *store = store_open(invocation->db, STORE_CHANGE, error);
    json_object *reply = NULL;
    struct citus_layout spread;

    if (store != NULL && citus_distribute(store, &spread, error)) {
        reply = reply_new();
        reply_put(reply, "tables_distributed", reply_number(spread.tables));
        reply_put(reply, "shards", reply_number(spread.shards));
        reply_put(reply, "workers", reply_number(spread.workers));
    }
    store_close(store);
    return reply;
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    static const struct {
        const char *name;
        json_object *(*run)(const struct invocation *invocation, struct error *error);
        bool takes_role;
    } actions[] = {{"migrate", migrate, false}, {"prune", prune, false},
                   {"repair", repair, false},   {"copy", db_copy_run, false},
                   {"grant", grant, true},      {"distribute", distribute, false}};

    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(invocation->operands[0], actions[i].name) != 0)
            continue;
        if (actions[i].takes_role == (invocation->operand_count == 2))
            return actions[i].run(invocation, error);
        error_set(error, "%s %s", actions[i].name,
                  actions[i].takes_role ? "needs the name of a role" : "takes no argument");
        return NULL;
    }
    error_set(error, "'%s' is not an action; see 'gridlog db --help'", invocation->operands[0]);
    return NULL;
}

static void show(json_object *reply, enum format format)
{
    struct table *sheet = table_open(format);
    struct sheet_column columns[16];
    size_t count = 0;

    json_object_object_foreach (reply, key, value) {
        (void)value;
        if (strcmp(key, "success") != 0 && strcmp(key, "message") != 0 && count < COUNT_OF(columns))
            columns[count++] = (struct sheet_column){key, key, LOOK_TEXT};
    }
    table_add_columns(sheet, columns, count);
    table_put_members(sheet, reply, columns, count);
    table_close(sheet);
}

const struct command command_db = {
    .name = "db",
    .summary = "Upkeep of the store: migrate, prune, repair, copy, grant or distribute",
    .flags = flags,
    .operand = "ACTION",
    .optional_operand = "ROLE",
    .run = run,
    .show = show,
};
