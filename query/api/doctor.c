/* What the store knows of the pipeline's health. See gridlog-doctor(1). */
#include <stdlib.h>

#include "lib/analysis/health/visit.h"
#include "lib/base/hostlist.h"
#include "lib/base/times.h"
#include "query/api/reads.h"
#include "query/api/scope.h"

#define WINDOW_MS DAY_MS
#define MAX_SKEW_MS (10 * SECOND_MS)

/* Those up to POLLER_SILENT are kinds of silence. */
enum symptom {
    SILENT,
    MISDATED,
    POLLER_SILENT,
    NEVER_HEARD,
    LAGGING,
    AHEAD,
    BEHIND,
    SYMPTOM_COUNT
};

#define RETIRE "If it is gone for good: gridlog hosts --cluster NAME --retire HOST"

static const struct {
    const char *check;
    const char *text; /* the worst figure follows */
    const char *remedy;
} symptoms[SYMPTOM_COUNT] = {
    [SILENT] =
        {"silent", "silent for",
         "On the host: systemctl status gridlogd rsyslog, and read gridlog-ship's log. " RETIRE},
    [MISDATED] = {"silent", "last heard at a time that the centre's clock has not reached",
                  "That clock is behind, or was ahead then. If it is right now, on the host: "
                  "systemctl status gridlogd gridlog-slurm rsyslog. " RETIRE},
    [NEVER_HEARD] = {"never_heard", "listed by Slurm, but never heard",
                     "Start gridlogd there. If it runs, give it Slurm's name for the node as "
                     "[collector] host, and Slurm's ClusterName as [grid] cluster."},
    [POLLER_SILENT] =
        {"poller", "the poller of Slurm has been silent for",
         "On the host: systemctl status gridlog-slurm rsyslog; scontrol ping. " RETIRE},
    [LAGGING] = {"lag", "the newest line arrived late by",
                 "It passes once a replay has caught up. If it lasts, read gridlog-ship's log on "
                 "the host, and check the load on the centre."},
    [AHEAD] =
        {"skew", "the clock is ahead of the centre's by",
         "Synchronize the clocks, as with chrony. Lines keep the times that they were given."},
    [BEHIND] = {"skew", "the clock is behind the centre's by",
                "Synchronize the clocks, as with chrony. Lines keep the times that they were "
                "given."},
};

/* Of one cluster. Hosts with one symptom are one problem, however many they are. */
struct round {
    struct {
        VECTOR(const char *) hosts;
        int64_t worst;
    } of[SYMPTOM_COUNT];
    size_t heard;    /* hosts that are not silent */
    size_t measured; /* hosts whose skew is known */

    /* A poller that was heard later replaces any other, on whichever host. */
    struct silence poller;
    const struct grid_host *poller_host;
};

static void note(struct round *round, enum symptom symptom, const char *host, int64_t figure)
{
    VECTOR_PUSH(&round->of[symptom].hosts, host);
    round->of[symptom].worst = number_max(round->of[symptom].worst, figure);
}

static void note_silence(struct round *round, const struct visit *visit, enum symptom symptom,
                         const struct silence *silence)
{
    if (silence->heard != ABSENT)
        note(round, symptom, visit->host->name, visit->now - silence->heard);
    else
        note(round,
             silence->stream != NULL && visit_is_future(visit, silence->stream->heard)
                 ? MISDATED
                 : NEVER_HEARD,
             visit->host->name, 0);
}

static json_object *as_seconds(int64_t ms)
{
    return reply_number(ms != ABSENT ? ms / SECOND_MS : ABSENT);
}

static void check_delay(const struct visit *visit, const struct silence *silence,
                        struct round *round)
{
    const struct delivery_stream *stream = silence->stream;
    const struct delay delay =
        stream != NULL ? delay_measure(visit, stream) : (struct delay){ABSENT, ABSENT};

    reply_put(visit->entry, "lag_seconds", as_seconds(delay.lag));
    reply_put(visit->entry, "skew_seconds", as_seconds(delay.skew));
    /* Where arrival is not known, a clock that is ahead can be the cause of the silence. */
    if (stream == NULL || visit->is_excused || (silence->is_silent && stream->beat_count > 0))
        return;
    round->measured += delay.skew != ABSENT;
    if (delay.lag > record_patience(stream->epoch))
        note(round, LAGGING, visit->host->name, delay.lag);
    if (delay.skew > visit->max_skew)
        note(round, AHEAD, visit->host->name, delay.skew);
    else if (delay.skew != ABSENT && -delay.skew > visit->max_skew)
        note(round, BEHIND, visit->host->name, -delay.skew);
}

static void add_entry(struct visit *visit, const struct silence *silence, const char *excuse)
{
    const bool was_heard =
        silence->heard != ABSENT ||
        (silence->stream != NULL && visit_is_future(visit, silence->stream->heard));
    const char *state = !silence->is_silent ? "heard" : was_heard ? "silent" : "never_heard";

    visit->entry = reply_append(reply_get(visit->reply, "hosts"), reply_object());
    reply_put(visit->entry, "cluster", reply_text(visit->cluster));
    reply_put(visit->entry, "host_id", reply_text(visit->host->name));
    reply_put(visit->entry, "state", reply_text(excuse != NULL ? excuse : state));
    reply_put(visit->entry, "last_heard", reply_time(silence->heard));
    reply_put(visit->entry, "silent_seconds",
              as_seconds(silence->heard != ABSENT ? visit->now - silence->heard : ABSENT));
}

/* Else it is only a name, such as a controller's, and nothing but a poller is expected of it. */
static bool is_node(const struct visit *visit, const struct silence *collector)
{
    return collector->stream != NULL || visit->host->state < GRID_HOST_RETIRED ||
           visit->host->first_heard <= visit->now;
}

static void check_node(struct visit *visit, const struct silence *silence, struct round *round)
{
    const char *excuse =
        silence->is_silent ? silence_find_excuse(visit, silence, round->poller.heard) : NULL;

    /* Else the nodes that a cloud makes and deletes would fill the reply. */
    if (excuse != NULL && visit->host->state == GRID_HOST_FORGOTTEN)
        return;
    visit->is_excused = excuse != NULL;
    add_entry(visit, silence, excuse);
    round->heard += !silence->is_silent && silence->heard != ABSENT;
    if (silence->is_silent && excuse == NULL)
        note_silence(round, visit, SILENT, silence);
    check_delay(visit,
                silence->stream == NULL && visit->host == round->poller_host ? &round->poller
                                                                             : silence,
                round);
    duplicates_check(visit);
    holes_check(visit);
}

static void check_other(struct visit *visit, struct round *round)
{
    const struct silence poller = silence_measure(visit, DELIVERY_POLLER);
    const bool is_recent = visit->stream_count > 0 &&
                           visit_is_in_window(visit, visit->streams[visit->stream_count - 1].heard);

    if (!is_recent && visit->host != round->poller_host)
        return;
    visit->is_excused =
        (poller.is_silent || poller.stream == NULL) && silence_is_retired(visit, &poller);
    add_entry(visit, &poller, visit->is_excused ? "retired" : NULL);
    check_delay(visit, &poller, round);
    holes_check(visit);
}

static void check_host(struct visit *visit, struct round *round)
{
    const struct silence collector = silence_measure(visit, DELIVERY_COLLECTOR);

    if (is_node(visit, &collector))
        check_node(visit, &collector, round);
    else
        check_other(visit, round);
    if (visit->host == round->poller_host && round->poller.is_silent &&
        !silence_is_retired(visit, &round->poller))
        note_silence(round, visit, POLLER_SILENT, &round->poller);
}

static void report(const struct visit *visit, struct round *round, enum symptom symptom)
{
    const size_t count = round->of[symptom].hosts.count;
    char *hosts = hostlist_compress(round->of[symptom].hosts.items, count);
    const bool is_all = symptom <= POLLER_SILENT && round->heard == 0;
    const bool all_skewed = symptom >= AHEAD && count > 1 && count == round->measured;
    char figure[TIME_TEXT_SIZE] = "";

    if (round->of[symptom].worst > 0)
        duration_describe(figure, round->of[symptom].worst);
    problems_remedy(problems_add(visit->reply, is_all ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                                 symptoms[symptom].check, visit->cluster, hosts, "%s%s%s%s",
                                 symptoms[symptom].text, count > 1 && *figure ? " up to" : "",
                                 *figure ? " " : "", figure),
                    "%s%s%s",
                    is_all ? "No host is heard, so first check the centre's rsyslog and "
                             "gridlog-load's log. If the cluster is gone or renamed: "
                             "gridlog hosts --retire-cluster NAME. "
                           : "",
                    all_skewed ? "Every host is off, so first check the centre's clock. " : "",
                    symptoms[symptom].remedy);
    free(hosts);
}

static void select_streams(struct visit *visit, const delivery_streams *streams)
{
    size_t first = 0;

    for (size_t end = streams->count; first < end;) {
        const size_t middle = first + (end - first) / 2;

        if (streams->items[middle].host < visit->host->id)
            first = middle + 1;
        else
            end = middle;
    }
    visit->streams = first < streams->count ? &streams->items[first] : NULL;
    visit->stream_count = 0;
    for (size_t i = first; i < streams->count && streams->items[i].host == visit->host->id; i++)
        visit->stream_count++;
}

static void find_poller(struct visit visit, const grid_hosts *hosts,
                        const delivery_streams *streams, struct round *round)
{
    for (size_t i = 0; i < hosts->count; i++) {
        visit.host = &hosts->items[i];
        select_streams(&visit, streams);

        const struct silence poller = silence_measure(&visit, DELIVERY_POLLER);
        if (poller.stream != NULL &&
            (round->poller_host == NULL || poller.heard > round->poller.heard)) {
            round->poller = poller;
            round->poller_host = visit.host;
        }
    }
}

/* Returns how many of its hosts the filter admits. */
static size_t check_cluster(struct visit visit, const struct grid_cluster *cluster,
                            const delivery_streams *streams, const struct host_filter *filter)
{
    struct round round = {.heard = filter->is_set, .poller.heard = ABSENT};
    grid_hosts hosts = {0};
    size_t admitted = 0;

    visit.cluster = cluster->name;
    grid_read_hosts(visit.store, cluster->id, &hosts);
    grid_read_states(visit.store, &hosts, visit.now);
    find_poller(visit, &hosts, streams, &round);
    for (size_t i = 0; i < hosts.count; i++) {
        visit.host = &hosts.items[i];
        select_streams(&visit, streams);
        if (scope_admits(filter, visit.host->name)) {
            check_host(&visit, &round);
            admitted++;
        }
    }
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        if (round.of[symptom].hosts.count > 0)
            report(&visit, &round, symptom);
        free(round.of[symptom].hosts.items);
    }
    grid_free_hosts(&hosts);
    return admitted;
}

static json_object *examine(struct visit visit, const grid_clusters *clusters,
                            const struct host_filter *filter)
{
    delivery_streams streams;
    size_t admitted = 0;

    visit.reply = reply_new();
    reply_put(visit.reply, "now", reply_time(visit.now));
    reply_put(visit.reply, "start_time", reply_time(visit.start));
    problems_begin(visit.reply);
    reply_put(visit.reply, "hosts", reply_array());
    reply_put(visit.reply, "missing", reply_array());
    reply_put(visit.reply, "breaks", reply_array());
    delivery_read_streams(visit.store, number_min(visit.start, visit.now - WINDOW_MS), &streams);
    for (size_t i = 0; i < clusters->count; i++)
        admitted += check_cluster(visit, &clusters->items[i], &streams, filter);
    if (filter->is_set && admitted == 0)
        problems_remedy(problems_add(visit.reply, SEVERITY_WARNING, "empty", NULL, NULL,
                                     "no host of --hosts has been heard or listed"),
                        "Check the names against 'gridlog hosts'.");
    intake_check(&visit, clusters);
    rejected_check(&visit);
    delivery_free_streams(&streams);
    return visit.reply;
}

json_object *read_doctor(struct store *store, const struct request *request, struct error *error)
{
    struct visit visit = {
        .store = store,
        .start = number_max(request->now - WINDOW_MS, 0),
        .now = request->now,
        .max_skew = MAX_SKEW_MS,
        .present = number_max(request->now, clock_wall_ms()),
    };
    struct host_filter filter;
    grid_clusters clusters = {0};
    const bool is_sound = scope_read_filter(request, &filter, error) &&
                          request_time(request, "start", &visit.start, error) &&
                          request_duration(request, "max-skew", &visit.max_skew, error) &&
                          scope_all(store, request, &clusters, error);
    json_object *reply = is_sound ? examine(visit, &clusters, &filter) : NULL;

    grid_free_clusters(&clusters);
    scope_free_filter(&filter);
    return reply;
}
