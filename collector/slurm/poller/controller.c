#include "collector/slurm/poller/controller.h"

#include <errno.h>
#include <pwd.h>
#include <slurm/slurm_errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/slurm/poller/convert.h"
#include "collector/slurm/poller/request.h"
#include "lib/base/captured_child.h"
#include "lib/base/text.h"

/* libslurm gives up sooner, after about twice MessageTimeout. */
#define TIMEOUT_MS (5 * MINUTE_MS)

/* The child's first byte, once libslurm has accepted slurm.conf. */
#define CONFIG_WAS_READ '+'

#define HIDING (PRIVATE_DATA_JOBS | PRIVATE_DATA_NODES | PRIVATE_DATA_PARTITIONS)
#define USER_SLOTS 4093

/* The child frees nothing: it ends as soon as it has written its answer. */
struct query {
    const struct snapshot *known;
    slurm_conf_t *conf;
    job_info_msg_t *jobs;
    node_info_msg_t *nodes;           /* NULL if they are hidden from this user */
    partition_info_msg_t *partitions; /* likewise */
    struct poll_info info;
    struct user {
        bool is_filled;
        uid_t uid;
        char *name;
    } users[USER_SLOTS];
};

/* Some of libslurm's calls return their error, and some leave it in errno. */
static bool succeeded(int result)
{
    if (result != SLURM_SUCCESS)
        fprintf(stderr, "%s\n", slurm_strerror(result == SLURM_ERROR ? errno : result));
    return result == SLURM_SUCCESS;
}

static bool read_config(void)
{
    const char *path = getenv("SLURM_CONF");

    /* libslurm would wait a minute for the file to appear. */
    if (path != NULL && access(path, R_OK) != 0) {
        fprintf(stderr, "SLURM_CONF names '%s': %s\n", path, strerror(errno));
        return false;
    }
    setenv("SLURM_BITSTR_LEN", "0", true);
    slurm_init(NULL);
    return putchar(CONFIG_WAS_READ) != EOF && fflush(stdout) == 0;
}

static int load_nodes(struct query *query)
{
    int result = slurm_load_node(0, &query->nodes, SHOW_ALL | SHOW_LOCAL | SHOW_MIXED);

    if (result == SLURM_SUCCESS)
        result = slurm_load_partitions(0, &query->partitions, SHOW_ALL | SHOW_LOCAL);
    if (result == SLURM_SUCCESS)
        slurm_populate_node_partitions(query->nodes, query->partitions);
    return result;
}

/*
 * slurmctld serves nobody before it has recovered its state, and packs each list under one lock,
 * so a list is whole unless PrivateData cuts it. Nodes come after jobs, so that a node whose
 * failure requeued a job is seen to be down.
 */
static bool load(struct query *query)
{
    const int64_t began = clock_steady_ms();
    struct poll_info *info = &query->info;

    if (!succeeded(slurm_load_ctl_conf(0, &query->conf)) ||
        !succeeded(slurm_load_jobs(0, &query->jobs, SHOW_ALL | SHOW_LOCAL)))
        return false;
    info->at = clock_wall_ms();

    const slurm_conf_t *conf = query->conf;
    info->booted_at = conf->boot_time * SECOND_MS;
    info->min_job_age_ms = conf->min_job_age * SECOND_MS;
    info->has_accounting = strstr(text_or_empty(conf->accounting_storage_type), "slurmdbd") != NULL;
    info->tracks_gpus = strstr(text_or_empty(conf->accounting_storage_tres), "gres/gpu") != NULL;
    info->is_complete =
        geteuid() == 0 || geteuid() == conf->slurm_user_id || (conf->private_data & HIDING) == 0;

    const int result = load_nodes(query);
    const bool is_denied = result != SLURM_SUCCESS && errno == ESLURM_ACCESS_DENIED;
    info->took_ms = clock_steady_ms() - began;
    return (is_denied && !info->is_complete) || succeeded(result);
}

static const char *name_user(struct query *query, const slurm_job_info_t *job)
{
    const struct snapshot_entry *known = snapshot_find_job(query->known, job->job_id);
    struct user *user = &query->users[job->user_id % USER_SLOTS];

    if (known != NULL && record_get(known->record, ATTEMPT_UID) == job->user_id &&
        record_get_text(known->record, ATTEMPT_USER) != NULL)
        return record_get_text(known->record, ATTEMPT_USER);
    if (!user->is_filled || user->uid != job->user_id) {
        const struct passwd *account = getpwuid(job->user_id);

        free(user->name);
        user->name = account != NULL ? memory_copy_text(account->pw_name) : NULL;
        user->uid = job->user_id;
        user->is_filled = true;
    }
    return user->name;
}

static void write_answer(struct query *query)
{
    char state[CONVERT_STATE_SIZE];
    char gpu_types[GRES_TYPES_SIZE];
    struct record record;

    for (uint32_t i = 0; i < query->jobs->record_count; i++) {
        const slurm_job_info_t *job = &query->jobs->job_array[i];
        const unsigned flags = convert_job(job, query->info.at, gpu_types, &record);

        request_add_partition(query->partitions, &record);
        if (record_get_text(&record, ATTEMPT_USER) == NULL)
            record_set_text(&record, ATTEMPT_USER, name_user(query, job));
        /* A record without an id is one that slurmctld is about to purge. */
        if (job->job_id != NO_VAL)
            snapshot_write_entry(stdout, &record, flags);
    }
    for (uint32_t i = 0; query->nodes != NULL && i < query->nodes->record_count; i++) {
        const node_info_t *node = &query->nodes->node_array[i];

        if (*text_or_empty(node->name) != '\0')
            snapshot_write_entry(stdout, &record, convert_node(node, state, &record));
    }
    snapshot_write_end(stdout, &query->info);
}

static int ask_in_child(const void *known)
{
    struct query query = {.known = known};

    if (!read_config() || !load(&query))
        return EXIT_FAILURE;
    write_answer(&query);
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static enum answer take_answer(const struct captured_child *child, struct snapshot *snapshot,
                               struct error *error)
{
    const bool config_was_read = getc(child->output) == CONFIG_WAS_READ;

    if (captured_child_succeeded(child, error)) {
        if (snapshot_read(snapshot, child->output))
            return ANSWER_GIVEN;
        snapshot_release(snapshot);
        error_set(error, "the answer was cut short");
    }
    if (config_was_read) {
        error_wrap(error, "slurmctld does not answer");
        return ANSWER_NONE;
    }
    error_wrap(error, "cannot use slurm.conf (check that squeue works here, or set SLURM_CONF)");
    return ANSWER_WRONG_CONFIG;
}

enum answer controller_ask(struct snapshot *snapshot, const struct snapshot *known,
                           struct error *error)
{
    struct captured_child child;

    if (!captured_child_start(&child, ask_in_child, known, TIMEOUT_MS, error))
        return ANSWER_NONE;

    const enum answer answer = captured_child_wait(&child, TIMEOUT_MS)
                                   ? take_answer(&child, snapshot, error)
                                   : ANSWER_NOT_AWAITED;
    captured_child_close(&child);
    return answer;
}
