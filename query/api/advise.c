/* Answers the query `advise`: the changes to a script's options that fit all of its runs. */
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/analysis/advice/advice.h"
#include "lib/analysis/lists/job_list.h"
#include "query/api/access/caller.h"
#include "query/api/job/job_id.h"
#include "query/api/job/job_json.h"
#include "query/api/reads.h"

#define PERIOD_MS (30 * DAY_MS)
#define MOST_NAMED_RUNS 20
#define ALL_CAUSES (~0U)

struct evidence {
    struct analysis_scope scope;
    const char *name;
    int64_t component; /* ABSENT unless the job is heterogeneous */
    struct job_needs needs;
    json_object *ids;

    /* Of each rule, its first verdict among the matching runs. */
    struct example {
        struct verdict verdict;
        char *id;
        char *host;
        int64_t runs;
    } examples[RULE_COUNT];
};

static void add_run(struct evidence *evidence, const struct attempt_row *attempt)
{
    struct job_analysis *run = job_analysis_open(&evidence->scope, attempt);
    const int64_t runs = evidence->needs.runs;
    const bool matches = run->record != NULL && run->stats.is_slurms &&
                         record_get(run->record, ATTEMPT_HET_OFFSET) == evidence->component &&
                         job_needs_add(&evidence->needs, &evidence->scope, run);

    if (evidence->needs.runs > runs && runs < MOST_NAMED_RUNS)
        reply_append(evidence->ids, reply_text(attempt->label));
    for (int rule = 0; matches && rule < RULE_COUNT; rule++) {
        const struct verdict *verdict = &run->diagnosis.verdicts[rule];
        struct example *example = &evidence->examples[rule];

        if (verdict->status != VERDICT_FOUND || example->runs++ > 0)
            continue;
        example->verdict = *verdict;
        example->id = memory_copy_text(attempt->label);
        example->host = verdict->host != NULL ? memory_copy_text(verdict->host) : NULL;
        example->verdict.host = example->host;
    }
    job_analysis_close(run);
}

static bool add_named_run(void *context, const struct job_analysis *listed,
                          const struct job_row *row)
{
    struct evidence *evidence = context;

    (void)row;
    if (strcmp(listed->result->name, evidence->name) == 0)
        add_run(evidence, listed->result);
    return true;
}

static bool add_recent_runs(struct evidence *evidence, const struct request *request,
                            json_object *reply, struct error *error)
{
    const struct passwd *own = request->caller == NULL ? getpwuid(getuid()) : NULL;
    const char *user = request_text(request, "user");
    struct job_filter filter = {.from = number_max(request->now - PERIOD_MS, 0), .to = NEVER};

    if (user == NULL && request->caller != NULL && !request->caller->is_service)
        user = request->caller->name;
    user = user == NULL && own != NULL ? own->pw_name : user;
    if (user == NULL || evidence->name == NULL)
        return error_set(error, "it needs --job, or the %s of the runs",
                         user == NULL ? "--user" : "--name");
    reply_put(reply, "user", reply_text(user));
    job_filter_add(&filter, FILTER_USERS, user);
    job_filter_add(&filter, FILTER_NAMES, evidence->name);
    job_list_visit(&evidence->scope, &filter, add_named_run, evidence);
    job_filter_free(&filter);
    return true;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct attempt_row *a = *(struct attempt_row *const *)left;
    const struct attempt_row *b = *(struct attempt_row *const *)right;
    int order = number_compare(b->submitted, a->submitted);

    order = order != 0 ? order : strverscmp(b->label, a->label);
    return order != 0 ? order : number_compare(a->id, b->id);
}

static bool find_jobs(const struct analysis_scope *scope, const char *list, attempt_rows *found,
                      struct error *error)
{
    for (size_t length; *list != '\0'; list += length + (list[length] != '\0')) {
        char *id = memory_check(strndup(list, length = strcspn(list, ", ")));
        const size_t before = found->count;

        job_id_find(scope->store, scope->cluster, id, scope->now, NEVER, found);
        if (length > 0 && found->count == before)
            error_set_as(error, ERROR_NOT_FOUND,
                         "--job: there is no job '%s'; 'gridlog jobs' lists those that there are",
                         id);
        free(id);
        if (length > 0 && found->count == before)
            return false;
    }
    return true;
}

static bool add_given_runs(struct evidence *evidence, const struct request *request,
                           struct error *error)
{
    attempt_rows found = {0};
    bool is_found = true;
    size_t position = 0;

    for (const char *list; is_found && (list = request_next(request, "job", &position)) != NULL;)
        is_found = find_jobs(&evidence->scope, list, &found, error);
    VECTOR_SORT(&found, compare_newest_first);
    for (size_t i = 0; is_found && i < found.count; i++) {
        if (i == 0 || found.items[i]->id != found.items[i - 1]->id)
            add_run(evidence, found.items[i]);
    }
    jobs_free_attempts(&found);
    return is_found;
}

static bool read_script(const struct request *request, struct evidence *evidence,
                        struct error *error)
{
    struct job_needs *needs = &evidence->needs;
    int64_t tasks = 0, cpus = 0, nodes = 0, node_tasks = 0;
    size_t position = 0;

    for (const char *option; (option = request_next(request, "option", &position)) != NULL;) {
        if (!sbatch_read_option(&needs->request, option, error))
            return false;
    }
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        const char *list = request_text(request, "keep");

        if (list != NULL && sbatch_lists(list, advice_resource_names[resource]))
            needs->steps.kept |= 1U << resource;
    }
    if (!sbatch_check(&needs->request, error) ||
        !request_count(request, "component", &evidence->component, error) ||
        !request_count(request, "step-tasks", &tasks, error) ||
        !request_count(request, "step-cpus", &cpus, error) ||
        !request_count(request, "step-nodes", &nodes, error) ||
        !request_count(request, "step-node-tasks", &node_tasks, error))
        return false;
    needs->has_script = true;
    needs->steps = (struct script_steps){request_text(request, "srun") != NULL,
                                         (double)tasks,
                                         (double)cpus,
                                         (double)nodes,
                                         (double)node_tasks,
                                         needs->steps.kept};
    return true;
}

static void put_advice(const struct evidence *evidence, json_object *reply)
{
    const struct job_needs *needs = &evidence->needs;
    struct advice advice;

    advice_make(&advice, needs);
    reply_put(reply, "runs", reply_number(needs->runs));
    reply_put(reply, "matching_runs", reply_number(needs->matching_runs));
    reply_put(reply, "difference",
              *needs->difference != '\0' ? reply_text(needs->difference) : NULL);
    findings_put_lines(&advice, ALL_CAUSES, reply);

    json_object *changes = reply_put(reply, "changes", reply_array());
    for (int name = 0; name < SBATCH_NAME_COUNT; name++) {
        if (advice.changes[name].causes == 0)
            continue;

        json_object *change = reply_append(changes, reply_object());
        reply_put(change, "option", reply_text(sbatch_names[name]));
        reply_put(change, "was", reply_text(needs->request.text[name]));
        reply_put(change, "value", reply_text(advice.changes[name].value));
    }

    json_object *findings = reply_put(reply, "findings", reply_array());
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        const struct example *example = &evidence->examples[rule];

        if (example->runs == 0)
            continue;

        json_object *finding =
            reply_append(findings, findings_describe(&example->verdict, rule, &advice));
        reply_put(finding, "id", reply_text(example->id));
        reply_put(finding, "tasks", reply_number(example->runs));
    }
    advice_free(&advice);
}

json_object *read_advise(struct store *store, const struct request *request, struct error *error)
{
    struct evidence *evidence = memory_zeroed(1, sizeof *evidence);

    evidence->name = request_text(request, "name");
    evidence->component = ABSENT;

    json_object *reply = read_script(request, evidence, error)
                             ? jobs_begin_reply(store, request, &evidence->scope, error)
                             : NULL;
    if (reply != NULL) {
        reply_put(reply, "name", reply_text(evidence->name));
        reply_put(reply, "user", NULL);
        evidence->ids = reply_put(reply, "jobs", reply_array());
        if (request_text(request, "job") != NULL
                ? add_given_runs(evidence, request, error)
                : add_recent_runs(evidence, request, reply, error)) {
            put_advice(evidence, reply);
        } else {
            json_object_put(reply);
            reply = NULL;
        }
    }
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        free(evidence->examples[rule].id);
        free(evidence->examples[rule].host);
    }
    free(evidence);
    return reply;
}

static const struct flag parameters[] = {
    {.name = "job", .value = "ID", .help = "a run of the script"},
    {.name = "name", .value = "NAME", .help = "without jobs: the name of its runs"},
    {.name = "user", .value = "NAME", .help = "and whose they are; else the caller's"},
    {.name = "option", .value = "NAME=VALUE", .help = "an option of the script, by its long name"},
    {.name = "component", .value = "N", .help = "of a heterogeneous job, from 0"},
    {.name = "srun", .help = "the script's srun commands spell out no more than the next five"},
    {.name = "step-tasks", .value = "N", .help = "the most tasks that a command names"},
    {.name = "step-cpus", .value = "N", .help = "the most CPUs a task"},
    {.name = "step-nodes", .value = "N", .help = "the most nodes"},
    {.name = "step-node-tasks", .value = "N", .help = "the most tasks on a node"},
    {.name = "keep", .value = "LIST", .help = "not to be lowered: nodes, cpus, gpus, memory, time"},
    {0},
};

const struct api_read api_advise = {"advise", read_advise, .parameters = parameters};
