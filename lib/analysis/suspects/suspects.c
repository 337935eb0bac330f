/*
 * A host is suspect if, from some job on, most of its jobs blame it, and that is more than chance
 * would give on any host at the rate of the others. One user's jobs fail alike, so few of them
 * count.
 */
#include "lib/analysis/suspects/suspects.h"

#include <stdlib.h>

#include "lib/analysis/quantity.h"
#include "lib/analysis/suspects/testimony.h"

#define COUNTED_PER_USER 2
#define LEAST_COUNTED (COUNTED_PER_USER + 1)

/* Of the chance that a kind of evidence names any host of a sound cluster. */
#define FALSE_ALARM 0.005

/* One host's placements. */
struct host_jobs {
    const struct job_on_host *first;
    const struct job_on_host *end;
};

struct tally {
    double jobs;
    double blaming;
};

static struct tally count(struct host_jobs host, int kind)
{
    struct tally tally = {0};

    for (const struct job_on_host *each = host.first; each < host.end; each++) {
        tally.jobs += each->job->speaks >> kind & 1;
        tally.blaming += each->blames >> kind & 1;
    }
    return tally;
}

/* The binomial chance of exactly that tally. Far above the rate, that of more adds little. */
static double log_chance(struct tally tally, double rate)
{
    const double well = tally.jobs - tally.blaming;

    return lgamma(tally.jobs + 1) - lgamma(tally.blaming + 1) - lgamma(well + 1) +
           tally.blaming * log(rate) + well * log1p(-rate);
}

/* Adds the user unless they are there that often already. */
static bool add_user(id_list *users, int64_t user, int most)
{
    for (size_t i = 0; i < users->count && most > 0; i++)
        most -= users->items[i] == user;
    if (most > 0)
        VECTOR_PUSH(users, user);
    return most > 0;
}

/* The job from which the evidence is least likely to be chance, or NULL if it is from none. */
static const struct job_on_host *find_onset(struct host_jobs host, int kind, double rate,
                                            double log_limit)
{
    const struct job_on_host *onset = NULL;
    struct tally counted = {0};
    id_list users = {0};
    double blaming = 0;

    for (const struct job_on_host *each = host.end; each-- > host.first;) {
        if ((each->blames >> kind & 1) == 0) {
            counted.jobs += each->job->speaks >> kind & 1;
            continue;
        }
        blaming++;
        if (add_user(&users, each->job->user, COUNTED_PER_USER))
            counted = (struct tally){counted.jobs + 1, counted.blaming + 1};
        if (counted.blaming >= LEAST_COUNTED && blaming > counted.jobs - counted.blaming &&
            counted.blaming > rate * counted.jobs && log_chance(counted, rate) <= log_limit) {
            log_limit = log_chance(counted, rate);
            onset = each;
        }
    }
    free(users.items);
    return onset;
}

static struct evidence gather(struct host_jobs host, int kind, id_list *all_users)
{
    struct evidence evidence = {&evidence_kinds[kind], host.first->job->started,
                                .of_jobs = (size_t)count(host, kind).jobs};
    VECTOR(double) figures = {0};
    id_list users = {0};

    for (const struct job_on_host *each = host.end; each-- > host.first;) {
        if ((each->blames >> kind & 1) == 0)
            continue;
        if (evidence.jobs < EVIDENCE_EXAMPLES)
            evidence.examples[evidence.jobs] = each->job->job;
        evidence.jobs++;
        evidence.until = number_max(evidence.until, each->job->until);
        add_user(&users, each->job->user, 1);
        add_user(all_users, each->job->user, 1);
        if (evidence.kind->level != NULL)
            VECTOR_PUSH(&figures, each->figures[kind]);
    }
    evidence.users = users.count;
    evidence.figure = testimony_median(figures.items, figures.count);
    free(figures.items);
    free(users.items);
    return evidence;
}

static struct suspect judge(struct host_jobs host, const struct tally *all, size_t host_count)
{
    struct suspect suspect = {0};
    id_list users = {0};

    for (int kind = 0; evidence_kinds[kind].name != NULL; kind++) {
        const struct tally own = count(host, kind);
        const double rate =
            (all[kind].blaming - own.blaming + 0.5) / (all[kind].jobs - own.jobs + 1);
        const struct job_on_host *onset =
            find_onset(host, kind, rate, log(FALSE_ALARM / (double)host_count));

        if (onset != NULL)
            VECTOR_PUSH(&suspect.evidence,
                        gather((struct host_jobs){onset, host.end}, kind, &users));
    }
    suspect.users = users.count;
    free(users.items);
    return suspect;
}

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left;
    const struct suspect *b = right;

    return a->users != b->users ? (a->users < b->users ? 1 : -1) : strverscmp(a->host, b->host);
}

static char *copy_name(const grid_hosts *hosts, int64_t id)
{
    for (size_t i = 0; i < hosts->count; i++) {
        if (hosts->items[i].id == id)
            return memory_copy_text(hosts->items[i].name);
    }
    return memory_copy_text("");
}

suspect_list suspects_read(const struct analysis_scope *scope, int64_t from, int64_t to)
{
    struct testimony testimony = testimony_read(scope, from, to);
    const struct job_on_host *const placements = testimony.placements.items;
    VECTOR(struct host_jobs) hosts = {0};
    VECTOR(struct tally) all = {0};
    suspect_list suspects = {0};
    grid_hosts names = {0};

    for (size_t i = 0; i < testimony.placements.count; i++) {
        if (i == 0 || placements[i].host != placements[i - 1].host)
            VECTOR_PUSH(&hosts, (struct host_jobs){.first = &placements[i]});
        hosts.items[hosts.count - 1].end = &placements[i + 1];
    }
    for (int kind = 0; evidence_kinds[kind].name != NULL && hosts.count > 0; kind++)
        VECTOR_PUSH(&all,
                    count((struct host_jobs){placements, hosts.items[hosts.count - 1].end}, kind));
    grid_read_hosts(scope->store, scope->cluster, &names);
    for (size_t i = 0; i < hosts.count; i++) {
        struct suspect suspect = judge(hosts.items[i], all.items, hosts.count);

        if (suspect.evidence.count > 0) {
            suspect.host = copy_name(&names, hosts.items[i].first->host);
            VECTOR_PUSH(&suspects, suspect);
        }
    }
    VECTOR_SORT(&suspects, compare_suspects);
    grid_free_hosts(&names);
    free(all.items);
    free(hosts.items);
    testimony_free(&testimony);
    return suspects;
}

void suspects_free(suspect_list *suspects)
{
    for (size_t i = 0; i < suspects->count; i++) {
        free(suspects->items[i].host);
        free(suspects->items[i].evidence.items);
    }
    free(suspects->items);
}

char *evidence_describe(const struct evidence *evidence)
{
    const struct evidence_kind *kind = evidence->kind;

    return memory_printf("%zu of %zu jobs %s%s%s", evidence->jobs, evidence->of_jobs, kind->before,
                         kind->level != NULL ? quantity_number(evidence->figure).text : "",
                         kind->after);
}
