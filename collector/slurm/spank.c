/*
 * The SPANK plugin gridlog.so tells gridlogd when a step starts or ends, or a job leaves the node.
 * It runs in slurmstepd, so it allocates nothing, and every hook reports success.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/config/config.h"
#include "lib/control/client.h"
#include "lib/control/notice.h"
#include "lib/record/kinds/step.h"
#include "lib/record/launchers.h"

/* Only Slurm's entry points are visible, so none of our names can clash with its own. */
#pragma GCC visibility push(default)
#include <slurm/slurm.h>
#include <slurm/spank.h>
SPANK_PLUGIN(gridlog, 1)
#pragma GCC visibility pop

/* As in gridlog.conf, which a step does not stop to read. */
#define DEFAULT_CONTROL "/run/gridlog/control"

/* A step waits once, at its end. The rest of its 100 ms is for being scheduled again. */
#define PATIENCE_MS 80

/* spank_getenv fails if the value does not fit. Slurm limits a name to 1,024 bytes. */
#define LABEL_SIZE 1025

/* A slurmstepd serves one step. */
static struct {
    int64_t began;
    pid_t daemon_pid;
    bool has_started;
    bool has_ended;
    bool failed;
    uint32_t tasks_ended;
} step;

/* The argument control=PATH, in which %n stands for the node's name. False if it is too long. */
static bool find_socket(char *path, size_t size, int argc, char **argv, const char *node)
{
    const char *pattern = DEFAULT_CONTROL;

    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], "control=", strlen("control=")) == 0)
            pattern = argv[i] + strlen("control=");
        else
            slurm_info("gridlog: ignoring '%s' in plugstack.conf; it takes control=PATH", argv[i]);
    }

    const char *mark = strstr(pattern, "%n");
    if (strlen(pattern) + (mark != NULL ? strlen(node) : 0) >= size)
        return false;
    if (mark == NULL)
        stpcpy(path, pattern);
    else
        stpcpy(stpcpy(mempcpy(path, pattern, (size_t)(mark - pattern)), node), mark + 2);
    return true;
}

/* The cgroups go as soon as the hook returns, so the end of a step waits for its reading. */
static void tell(spank_t spank, struct notice *notice, int argc, char **argv)
{
    struct packet packet;
    struct error error;
    char path[CONFIG_TEXT_SIZE];
    uint32_t job;

    notice->node = getenv("SLURMD_NODENAME");
    if (spank_get_item(spank, S_JOB_ID, &job) != ESPANK_SUCCESS ||
        !find_socket(path, sizeof path, argc, argv, text_or_empty(notice->node)))
        return;
    notice->job = job;
    notice_pack(notice, &packet);

    const int fd = client_connect_privately(path, &error);
    if (fd < 0 || client_send(fd, &packet, 0, &error) != CLIENT_OK ||
        (notice->event == NOTICE_STEP_END &&
         client_await_reply(fd, PATIENCE_MS, &error) != CLIENT_OK))
        slurm_verbose("gridlog: going on without gridlogd at %s: %s", path, error.message);
    if (fd >= 0)
        close(fd);
}

/* For the items of 32 bits. */
static int64_t get_count(spank_t spank, spank_item_t item)
{
    uint32_t count = 0;

    return spank_get_item(spank, item, &count) == ESPANK_SUCCESS && count > 0 ? (int64_t)count
                                                                              : ABSENT;
}

/* srun puts its --job-name, or else the job's, in the step's environment. */
static const char *find_label(spank_t spank, uint32_t id, char label[LABEL_SIZE])
{
    if (id > SLURM_MAX_NORMAL_STEP_ID ||
        spank_getenv(spank, "SLURM_JOB_NAME", label, LABEL_SIZE) != ESPANK_SUCCESS)
        return NULL;
    label[JOB_STEP_LABEL_MAX] = '\0';
    return label;
}

static const char *name_step(uint32_t id, char digits[NUMBER_TEXT_SIZE])
{
    number_format(digits, id, 0);
    return id == SLURM_BATCH_SCRIPT       ? "batch"
           : id == SLURM_EXTERN_CONT      ? "extern"
           : id == SLURM_INTERACTIVE_STEP ? "interactive"
                                          : digits;
}

/* As the kernel would name it. A script has no name worth telling. */
static const char *name_command(spank_t spank, uint32_t id, char name[16])
{
    char **words;
    int count;

    if (id > SLURM_MAX_NORMAL_STEP_ID ||
        spank_get_item(spank, S_JOB_ARGV, &count, &words) != ESPANK_SUCCESS || count < 1 ||
        words == NULL || words[0] == NULL)
        return NULL;

    launchers_name_program(words, (size_t)count, name);
    return name;
}

/* The kernel hands each process's high-water mark up to whoever waits for it. A clone has none. */
static int64_t read_peak_rss(void)
{
    struct rusage usage;

    return getrusage(RUSAGE_CHILDREN, &usage) == 0 && usage.ru_maxrss > 0
               ? (int64_t)usage.ru_maxrss * 1024
               : ABSENT;
}

static void tell_of_step(spank_t spank, enum notice_event event, int argc, char **argv)
{
    char digits[NUMBER_TEXT_SIZE];
    char command[16];
    char label[LABEL_SIZE];
    uint32_t id;
    uid_t uid;

    if (spank_get_item(spank, S_JOB_STEPID, &id) != ESPANK_SUCCESS)
        return;

    struct notice notice = {
        .event = event,
        .step = name_step(id, digits),
        .began = step.began,
        .name = find_label(spank, id, label),
        .tasks = get_count(spank, S_JOB_LOCAL_TASK_COUNT),
        .cpus_per_task = get_count(spank, S_STEP_CPUS_PER_TASK),
        .nodes = get_count(spank, S_JOB_NNODES),
        .uid = spank_get_item(spank, S_JOB_UID, &uid) == ESPANK_SUCCESS ? (int64_t)uid : ABSENT,
        .daemon_pid = step.daemon_pid,
        .command = name_command(spank, id, command),
        .failed = step.failed,
        .peak_rss = event == NOTICE_STEP_END ? read_peak_rss() : ABSENT,
    };
    tell(spank, &notice, argc, argv);
}

static void end_step(spank_t spank, int argc, char **argv)
{
    if (step.has_started && !step.has_ended)
        tell_of_step(spank, NOTICE_STEP_END, argc, argv);
    step.has_ended = true;
}

/* Later hooks may run in a clone of the daemon. */
int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    step.daemon_pid = getpid();
    return ESPANK_SUCCESS;
}

/* The first hook in which all of the step's cgroups are there. */
int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    if (!step.has_started) {
        step.has_started = true;
        step.began = clock_wall_ms();
        tell_of_step(spank, NOTICE_STEP_START, argc, argv);
    }
    return ESPANK_SUCCESS;
}

/* The last such hook. */
int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    uint32_t tasks;
    int status;

    if (spank_get_item(spank, S_TASK_EXIT_STATUS, &status) == ESPANK_SUCCESS && status != 0)
        step.failed = true;
    if (spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks) == ESPANK_SUCCESS &&
        ++step.tasks_ended == tasks)
        end_step(spank, argc, argv);
    return ESPANK_SUCCESS;
}

/* The extern step has no task that exits. */
int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    end_step(spank, argc, argv);
    return ESPANK_SUCCESS;
}

int slurm_spank_job_epilog(spank_t spank, int argc, char **argv)
{
    tell(spank, &(struct notice){.event = NOTICE_JOB_END}, argc, argv);
    return ESPANK_SUCCESS;
}
