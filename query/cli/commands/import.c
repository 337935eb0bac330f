/* gridlog import: converts a dump of sacct to lines, checks its time zone, and loads it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/times.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/sacct/sacct.h"
#include "lib/store/admin/imports.h"
#include "lib/store/admin/retention.h"
#include "lib/store/read/zone_check.h"
#include "query/cli/import_archive.h"
#include "query/cli/input.h"
#include "query/cli/kept_imports.h"
#include "query/cli/progress.h"
#include "query/cli/row_filling.h"
#include "query/cli/table.h"

#define LOGGED_ROWS 10
#define CLOCK_TOLERANCE_MS (10 * MINUTE_MS)
#define WIDEST_ZONE_SHIFT_MS (26 * HOUR_MS)
#define ZONE_FOLDER "/usr/share/zoneinfo"

static const struct flag flags[] = {
    {.name = "timezone", .value = "ZONE", .help = "the zone that sacct ran in; else the local one"},
    {.name = "date-order", .value = "dmy|mdy", .help = "how to read a date like 01/02/2026"},
    {"list", NULL, "list the imports instead", .use = FLAG_REPLACES_OPERAND},
    {"undo", "KEPT", "undo the import that kept this file", .use = FLAG_REPLACES_OPERAND},
    {.name = "force", .help = "skip the check of the zone, or of other imports' files"},
    {0},
};

struct import {
    const char *name; /* the dump's */
    struct import_archive *archive;
    struct store *store; /* as it was before; NULL if the zone is not to be checked against it */
    struct zone_check *zones;
    struct progress progress;
    int64_t first_at;
    int64_t dumped_at;
    bool names_gpus; /* in a row so far */
    json_object *clusters;
    json_object *faults; /* the first few */
};

/* One row that names a GPU shows that accounting counts them, also for the rows above it. */
static void note_gpus(struct import *import, struct record *attempt)
{
    if (!import->names_gpus &&
        (record_get(attempt, ATTEMPT_GPUS) > 0 || record_get(attempt, ATTEMPT_REQ_GPUS) > 0)) {
        import->names_gpus = true;
        import_archive_amend(import->archive, " gpus_tracked=0 ", " gpus_tracked=1 ");
    }
    if (record_get(attempt, ATTEMPT_GPUS) == 0)
        record_set(attempt, ATTEMPT_GPUS_TRACKED, import->names_gpus);
}

static void keep(void *context, struct record *record)
{
    struct import *import = context;

    if (record->kind == &kind_attempt)
        note_gpus(import, record);
    import_archive_put(import->archive, record);
    if (record->kind == &kind_attempt && import->store != NULL)
        zone_check_add(import->zones, record);
    if (record->kind != &kind_poll)
        return;
    import->first_at = number_min(import->first_at, record->at - record->span);
    import->dumped_at = record->at;
    reply_append(import->clusters, kept_imports_describe(record));
}

static void log_bad_row(void *context, int64_t line, const char *message)
{
    struct import *import = context;

    if (reply_length(import->faults) == LOGGED_ROWS)
        return;
    progress_clear(&import->progress);
    log_say("%s: line %" PRId64 " is left out: %s", import->name, line, message);

    json_object *fault = reply_append(import->faults, reply_object());
    reply_put(fault, "line", reply_number(line));
    reply_put(fault, "message", reply_text(message));
}

/* The C library takes a zone that it does not know for UTC. */
static bool enter_zone(const char *zone, struct error *error)
{
    const char *folder = getenv("TZDIR");
    char *path = memory_printf("%s/%s", folder != NULL ? folder : ZONE_FOLDER, zone);
    FILE *file = fopen(path, "re");
    char mark[5] = "";

    free(path);
    if (file != NULL) {
        mark[fread(mark, 1, 4, file)] = '\0';
        fclose(file);
    }
    if (strcmp(mark, "TZif") != 0 && strcasecmp(zone, "UTC") != 0)
        return request_refuse(error,
                              "--timezone: this system has no zone '%s'; name one like "
                              "Europe/Oslo or UTC",
                              zone);
    return setenv("TZ", zone, 1) == 0 || error_set(error, "--timezone: out of memory");
}

static json_object *read_cluster(struct store *store, const struct request *request,
                                 struct error *error)
{
    int64_t id;

    return request_cluster(store, request, &id, error);
}

/* Leaves it in the config: the one that is named, else the store's only one, else as it is. */
static bool choose_cluster(struct invocation *invocation, struct error *error)
{
    const char *named = request_text(&invocation->request, "cluster");
    struct error ignored;

    if (named != NULL)
        return config_set(&invocation->config, "grid", "cluster", named, error) ||
               request_blame("cluster", error);

    json_object *reply = command_read_store(invocation, read_cluster, &ignored);
    if (reply != NULL)
        invocation->config.cluster = config_keep_text(reply_get_text(reply, "cluster"));
    json_object_put(reply);
    return true;
}

static bool choose_options(struct invocation *invocation, struct sacct_options *options,
                           struct error *error)
{
    static const char *const orders[] = {"dmy", "mdy", NULL};
    const struct request *request = &invocation->request;
    const char *zone = request_text(request, "timezone");
    int order = -1;

    if (!request_choice(request, "date-order", orders, &order, error) ||
        (zone != NULL && !enter_zone(zone, error)) || !choose_cluster(invocation, error))
        return false;
    options->cluster = invocation->config.cluster;
    options->overrides_cluster = request_text(request, "cluster") != NULL;
    options->doubts_zone = zone == NULL;
    if (order >= 0)
        options->date_order = order == 0 ? DATE_ORDER_DAY_FIRST : DATE_ORDER_MONTH_FIRST;
    return true;
}

static bool read_dump(struct import *import, struct input *input, struct sacct *reader,
                      struct error *error)
{
    size_t length;

    for (const char *bytes; (bytes = input_next_bytes(input, &length)) != NULL;) {
        if (!sacct_feed(reader, bytes, length, error))
            return error_wrap(error, "%s", import->name);
        if (!import_archive_check(import->archive, error))
            return false;
        progress_update(&import->progress, import->name, sacct_counts(reader).rows,
                        input_position(input), input_size(input));
    }
    return true;
}

/* Nothing reaches the store unless the dump could be read to its end. */
static bool convert(struct import *import, const char *path, struct sacct *reader,
                    struct error *error)
{
    struct input *input = input_open(path, error);

    if (input == NULL)
        return false;
    import->name = input_name(input);

    const bool has_read = read_dump(import, input, reader, error);
    progress_clear(&import->progress);
    if (!input_close(input, error) || !has_read)
        return false;
    return sacct_finish(reader, error) || error_wrap(error, "%s", import->name);
}

static bool check_past(const struct import *import, bool doubts_zone, int64_t now,
                       struct error *error)
{
    char when[TIME_TEXT_SIZE];

    if (import->dumped_at <= now + (doubts_zone ? CLOCK_TOLERANCE_MS : WIDEST_ZONE_SHIFT_MS))
        return true;
    time_format_local(when, import->dumped_at);
    return error_set(error, "%s reaches into the future, to %s; %s", import->name, when,
                     import->dumped_at <= now + WIDEST_ZONE_SHIFT_MS
                         ? "give the zone that sacct ran in with --timezone"
                         : "remove the rows that a wrong clock dated so");
}

static bool begin_zone_check(struct import *import, const struct invocation *invocation,
                             struct error *error)
{
    if (request_text(&invocation->request, "force") != NULL ||
        (!store_is_url(invocation->db) && access(invocation->db, F_OK) != 0 && errno == ENOENT))
        return true;
    import->store = store_open(invocation->db, STORE_READ, error);
    if (import->store != NULL)
        import->zones = zone_check_open(import->store);
    return import->store != NULL;
}

static bool check_zone(const struct import *import, struct error *error)
{
    if (import->store == NULL)
        return true;
    if (!store_check(import->store, error))
        return false;

    const struct zone_clash clash = zone_check_judge(import->zones);
    char shift[TIME_TEXT_SIZE];

    if (clash.jobs == 0)
        return true;
    duration_describe(shift, llabs(clash.shift_ms));
    return error_set(error,
                     "%s would count %" PRId64
                     " job%s twice, because the time zone differs: it puts job %" PRId64
                     " %s %s than %s did; give the zone that sacct ran in with --timezone%s",
                     import->name, clash.jobs, clash.jobs == 1 ? "" : "s", clash.job, shift,
                     clash.shift_ms > 0 ? "later" : "earlier",
                     clash.is_polled ? "the poller" : "an earlier import",
                     clash.is_polled ? ""
                                     : ", or if that import had the wrong one, undo it first (see "
                                       "'gridlog import --list' and --undo)");
}

static void warn_of_retention(const struct import *import)
{
    const int64_t cutoff = import->store != NULL ? store_cutoffs(import->store).of[TIER_JOBS] : 0;
    char when[TIME_TEXT_SIZE];

    time_format_local(when, cutoff);
    if (import->first_at < cutoff)
        log_say("%s: jobs that ended before %s are left out, since the store is pruned up to then",
                import->name, when);
}

static json_object *describe_import(const struct import *import, struct sacct_counts counts)
{
    json_object *reply = reply_new();
    struct error summary;

    reply_put(reply, "rows", reply_number(counts.rows));
    reply_put(reply, "jobs", reply_number(counts.attempts));
    reply_put(reply, "steps", reply_number(counts.steps));
    reply_put(reply, "bad_rows", reply_number(counts.bad_rows));
    reply_put(reply, "faults", json_object_get(import->faults));
    reply_put(reply, "clusters", json_object_get(import->clusters));
    reply_put(reply, "kept",
              reply_text(counts.attempts > 0 ? import_archive_path(import->archive) : NULL));
    if (counts.joined_lines > 0)
        log_say("%s: line %" PRId64
                " is no row, and was read as more of the text that ends the row "
                "above; lines like it: %" PRId64,
                import->name, counts.first_joined_line, counts.joined_lines);
    if (counts.bad_rows == 0)
        return reply;

    json_object *first = reply_at(import->faults, 0);
    error_set(&summary, "%s: left out %" PRId64 " of %" PRId64 " rows, first line %s: %s",
              import->name, counts.bad_rows, counts.rows, reply_get_text(first, "line"),
              reply_get_text(first, "message"));
    return reply_fail(reply, &summary);
}

static json_object *import_dump(struct invocation *invocation, struct error *error)
{
    struct import import = {.progress = progress_begin("rows"), .first_at = INT64_MAX};
    struct sacct_options options = {.source = SOURCE_IMPORT,
                                    .host = IMPORT_HOST,
                                    .sink = keep,
                                    .complain = log_bad_row,
                                    .context = &import};
    json_object *reply = NULL;

    if (!choose_options(invocation, &options, error) ||
        (import.archive = import_archive_open(invocation, "import", error)) == NULL)
        return NULL;
    import.clusters = reply_array();
    import.faults = reply_array();

    struct sacct *reader = sacct_open(&options);
    const bool is_sound =
        begin_zone_check(&import, invocation, error) &&
        convert(&import, invocation->operands[0], reader, error) &&
        check_past(&import, options.doubts_zone, invocation->request.now, error) &&
        check_zone(&import, error);

    if (is_sound)
        warn_of_retention(&import);
    zone_check_close(import.zones);
    store_close(import.store);
    if (is_sound &&
        (sacct_counts(reader).attempts == 0 || import_archive_load(import.archive, error)))
        reply = describe_import(&import, sacct_counts(reader));
    sacct_close(reader);
    import_archive_close(import.archive);
    json_object_put(import.clusters);
    json_object_put(import.faults);
    return reply;
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    const struct request *request = &invocation->request;
    const char *undone = request_text(request, "undo");

    if (request_text(request, "list") != NULL) {
        if (undone == NULL)
            return kept_imports_list(invocation, error);
        request_refuse(error, "choose one of --list and --undo");
        return NULL;
    }

    /* Two at once would not see each other's jobs. */
    const int lock = import_archive_lock(invocation);
    json_object *reply =
        undone != NULL
            ? kept_imports_undo(invocation, undone, request_text(request, "force") != NULL, error)
            : import_dump(invocation, error);
    if (lock >= 0)
        close(lock);
    if (reply != NULL && (undone != NULL || reply_get_number(reply, "jobs") > 0))
        row_filling_run(invocation, RENEW_FOR_A_SECOND);
    return reply;
}

static void show_for_people(json_object *reply)
{
    json_object *clusters = reply_get(reply, "clusters");

    printf("Rows: %s read, %s left out. Jobs: %s. Steps: %s.\n", reply_get_text(reply, "rows"),
           reply_get_text(reply, "bad_rows"), reply_get_text(reply, "jobs"),
           reply_get_text(reply, "steps"));
    for (size_t i = 0; i < reply_length(clusters); i++) {
        json_object *cluster = reply_at(clusters, i);

        printf("Cluster %s: from %s to %s.\n", reply_get_text(cluster, "cluster"),
               reply_get_text(cluster, "start_time"), reply_get_text(cluster, "end_time"));
    }
    if (reply_get(reply, "kept") != NULL)
        printf("The lines are kept in %s\n", reply_get_text(reply, "kept"));
}

static void show_list(json_object *imports, enum format format)
{
    static const struct table_column columns[] = {
        {"imported_at", "IMPORTED", LOOK_TIME},
        {"cluster", "CLUSTER", LOOK_TEXT},
        {"start_time", "FROM", LOOK_TIME},
        {"end_time", "TO", LOOK_TIME},
        {"records", "RECORDS", LOOK_NUMBER},
        {"state", "STATE", LOOK_PATH},
        {"kept", "KEPT", LOOK_PATH},
    };

    if (format == FORMAT_TABLE && reply_length(imports) == 0)
        puts("Nothing has been imported.");
    else
        table_print_objects(format, imports, columns, COUNT_OF(columns));
}

static void show(json_object *reply, enum format format)
{
    static const struct table_column of_import[] = {
        {.key = "rows"}, {.key = "jobs"}, {.key = "steps"}, {.key = "bad_rows"}, {.key = "kept"}};
    static const struct table_column of_undo[] = {{.key = "records"}, {.key = "undone"}};
    const char *undone = reply_get_text(reply, "undone");

    if (reply_get(reply, "imports") != NULL)
        show_list(reply_get(reply, "imports"), format);
    else if (undone != NULL && format == FORMAT_TABLE)
        printf("Job records taken out: %s. The lines are now in %s, which may be removed.\n",
               reply_get_text(reply, "records"), undone);
    else if (undone != NULL)
        table_print_object(FORMAT_CSV, reply, of_undo, COUNT_OF(of_undo));
    else if (format == FORMAT_TABLE)
        show_for_people(reply);
    else
        table_print_object(FORMAT_CSV, reply, of_import, COUNT_OF(of_import));
}

const struct command command_import = {
    .name = "import",
    .summary = "Load history from the output of sacct --parsable2, or - for standard input",
    .flags = flags,
    .operand = "FILE",
    .settings = "store.archive",
    .run = run,
    .show = show,
};
