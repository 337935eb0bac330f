/* One rank of a profile: it finds or starts the node's profiler, and wraps its command. */
#include "collector/task/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/task/child.h"
#include "collector/task/commands.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/subprocess.h"
#include "lib/base/text.h"
#include "lib/base/times.h"
#include "lib/control/client.h"

#define DEFAULT_OUTPUT "gridlog-%j-%h.log"
#define TIMEOUT_MS (30 * SECOND_MS)
#define RETRY_MS 5
#define LISTENER_FD (STDERR_FILENO + 1)

struct rank {
    struct profile profile;
    const char *config_path;
    const char *epoch;
    const char *awake;
    const char *pattern;
    char hpcmd_epoch[TIME_TEXT_SIZE];
    char path[CONFIG_TEXT_SIZE];
    struct sockaddr_un address;
    bool is_first; /* it started the profiler, and alone prints its notes */
};

static bool read_duration(const char *variable, int64_t *ms, struct error *error)
{
    const char *text = text_or_empty(getenv(variable));

    return *text == '\0' || duration_parse(text, ms, error) || error_wrap(error, "%s", variable);
}

/* hpcmd counts for the one time and rests for the other, so an epoch is their sum. */
static bool take_hpcmd_times(struct rank *rank, struct error *error)
{
    int64_t awake_ms = SECOND_MS;
    int64_t sleep_ms = 0;

    if (!read_duration("HPCMD_AWAKE", &awake_ms, error) ||
        !read_duration("HPCMD_SLEEP", &sleep_ms, error))
        return false;
    if (awake_ms > HOUR_MS || sleep_ms > HOUR_MS - awake_ms || awake_ms + sleep_ms < SECOND_MS)
        return error_set(error, "HPCMD_AWAKE and HPCMD_SLEEP must add up to between 1s and 1h");
    duration_format(rank->hpcmd_epoch, awake_ms + sleep_ms);
    rank->epoch = rank->hpcmd_epoch;
    rank->awake = *text_or_empty(getenv("HPCMD_AWAKE")) != '\0' ? getenv("HPCMD_AWAKE") : "1s";
    return true;
}

static bool set_times(const struct rank *rank, struct config *config, struct error *error)
{
    config->awake_ms = 0;
    if (!config_set(config, "collector", "epoch", rank->epoch, error))
        return error_wrap(error, "the epoch");
    if (rank->awake != NULL && !config_set(config, "collector", "awake", rank->awake, error))
        return error_wrap(error, "the time awake");
    return config->awake_ms <= config->epoch_ms ||
           error_set(error, "the time awake is longer than the epoch");
}

static void apply_arguments(struct rank *rank, const struct arguments *arguments)
{
    const char *const *given = arguments->given;
    int64_t *job = &rank->profile.job;
    struct error error;

    rank->config_path = given[OPT_CONFIG];
    rank->epoch = given[OPT_EPOCH] != NULL ? given[OPT_EPOCH] : "1s";
    rank->awake = given[OPT_AWAKE];
    rank->pattern = given[OPT_PROFILE_OUTPUT] != NULL ? given[OPT_PROFILE_OUTPUT] : DEFAULT_OUTPUT;
    if (*rank->pattern == '\0')
        USAGE_ERROR("--output needs the name of a file");
    if (given[OPT_JOB] != NULL &&
        (!number_parse(given[OPT_JOB], 0, job) || *job < 1 || *job > UINT32_MAX))
        USAGE_ERROR("--job needs a number from 1 to 4294967295, not '%.40s'", given[OPT_JOB]);
    if (arguments->is_hpcmd && given[OPT_EPOCH] == NULL && rank->awake == NULL &&
        !take_hpcmd_times(rank, &error))
        USAGE_ERROR("%s", error.message);
    if (!set_times(rank, &rank->profile.config, &error))
        USAGE_ERROR("%s", error.message);
    if (*arguments->operands == NULL)
        USAGE_ERROR("name the command to run");
    rank->profile.command = basename(*arguments->operands);
}

static void set_cluster_and_host(struct config *config)
{
    const char *node = getenv("SLURMD_NODENAME");
    const char *cluster = getenv("SLURM_CLUSTER_NAME");
    struct utsname kernel;
    struct error ignored;

    if (cluster != NULL && strcmp(config->cluster, "default") == 0)
        (void)!config_set(config, "grid", "cluster", cluster, &ignored);
    if ((node != NULL && config_set(config, "collector", "host", node, &ignored)) ||
        *config->host != '\0')
        return;
    uname(&kernel);
    *strchrnul(kernel.nodename, '.') = '\0';
    config->host = config_keep_text(kernel.nodename);
}

/* Nodes never share a file: appending from several is not safe on NFS. */
static bool name_output(struct rank *rank, struct error *error)
{
    const char *host = rank->profile.config.host;
    bool has_host = slurm_number("SLURM_STEP_NUM_NODES") <= 1;
    size_t used = 0;

    for (const char *each = rank->pattern; *each != '\0' && used < sizeof rank->path; each++) {
        char *end = rank->path + used;
        const size_t room = sizeof rank->path - used;
        const int mark = *each == '%' && each[1] != '\0' && strchr("jh%", each[1]) ? *++each : 0;

        has_host |= mark == 'h';
        used += (size_t)(mark == 'j'   ? snprintf(end, room, "%" PRId64, rank->profile.job)
                         : mark == 'h' ? snprintf(end, room, "%s", host)
                                       : snprintf(end, room, "%c", *each));
    }
    if (!has_host && used < sizeof rank->path)
        used += (size_t)snprintf(rank->path + used, sizeof rank->path - used, ".%s", host);
    return used < sizeof rank->path ||
           error_set(error, "the output's name is longer than %zu bytes", sizeof rank->path - 1);
}

/* An abstract socket address, which needs no folder and vanishes with its process. */
static void name_socket(struct rank *rank)
{
    const int64_t step = slurm_number("SLURM_STEP_ID");
    char *key = memory_printf("%s %s", rank->profile.config.host, rank->path);

    rank->profile.has_other_ranks = step != ABSENT && slurm_number("SLURM_STEP_NUM_TASKS") > 1;
    rank->address.sun_family = AF_UNIX;
    snprintf(rank->address.sun_path + 1, sizeof rank->address.sun_path - 1,
             "gridlog-profile.%u.%" PRId64 ".%" PRId64 ".%" PRIx64, geteuid(), rank->profile.job,
             rank->profile.has_other_ranks ? step : -(int64_t)getpid(),
             text_hash(key, strlen(key)));
    free(key);
}

/* It must not hold the command's pipes open, nor die of the signals that the command gets. */
static _Noreturn void daemonize_profiler(const struct rank *rank, int listener, const char *output)
{
    const int nowhere = open("/dev/null", O_RDWR);
    struct error error;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    if (subprocess_fork(0) != 0)
        _exit(EXIT_SUCCESS);
    subprocess_set_descriptors((int[]){nowhere, nowhere, nowhere, listener}, LISTENER_FD + 1);

    struct producer *producer = producer_open(output, &error);
    if (producer != NULL)
        profiler_run(&rank->profile, LISTENER_FD, producer);
    _exit(EXIT_SUCCESS);
}

static bool start_profiler(struct rank *rank, int listener, struct error *error)
{
    char output[sizeof "file:" + sizeof rank->path];

    snprintf(output, sizeof output, "file:%s", rank->path);

    /* Opened here first, since the profiler has no standard error to report a failure on. */
    struct producer *producer = producer_open(output, error);
    if (producer == NULL)
        return false;
    producer_close(producer);

    const pid_t child = subprocess_fork(0);
    if (child == 0)
        daemonize_profiler(rank, listener, output);
    if (child < 0)
        return error_set(error, "cannot start the profiler: %s", strerror(errno));
    waitpid(child, NULL, 0);
    rank->is_first = true;
    return true;
}

/* Whoever binds the name first starts the profiler. Losing that race is no failure. */
static bool ensure_profiler(struct rank *rank, struct error *error)
{
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const bool is_ours = bind(fd, (struct sockaddr *)&rank->address, sizeof rank->address) == 0 &&
                         listen(fd, SOMAXCONN) == 0;
    const bool is_ok =
        is_ours ? start_profiler(rank, fd, error)
                : errno == EADDRINUSE || error_set(error, "cannot listen: %s", strerror(errno));

    close(fd);
    return is_ok;
}

/* Waits for the reply, and copies its note, which may be empty. */
static bool send_request(int fd, const struct packet *packet, struct error *note)
{
    struct packet reply;
    struct message message;
    struct error error;

    if (!packet_send(packet, fd) ||
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, TIMEOUT_MS) != 1 ||
        !packet_receive(&reply, fd) || !message_parse(&message, &reply, &error))
        return false;
    error_set(note, "%s", text_or_empty(message_get(&message, "note")));
    return true;
}

/* The connection, or -1 if no profiler of this user's has taken the rank. */
static int try_to_join(const struct rank *rank)
{
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct packet packet;
    struct ucred peer;
    struct error note;

    packet_begin(&packet, VERB_JOIN);
    if (connect(fd, (const struct sockaddr *)&rank->address, sizeof rank->address) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == geteuid() && send_request(fd, &packet, &note)) {
        if (rank->is_first && *note.message != '\0')
            log_say("%s", note.message);
        return fd;
    }
    close(fd);
    return -1;
}

static int join(struct rank *rank, struct error *error)
{
    const int64_t give_up_at = clock_steady_ms() + TIMEOUT_MS;
    struct config *config = &rank->profile.config;

    if (!config_read(config, rank->config_path, error) ||
        !config_require(config, "grid collector", error) || !set_times(rank, config, error))
        return -1;
    set_cluster_and_host(config);
    if (!name_output(rank, error))
        return -1;
    name_socket(rank);
    while (!rank->is_first && clock_steady_ms() < give_up_at) {
        if (!ensure_profiler(rank, error))
            return -1;

        const int fd = try_to_join(rank);
        if (fd >= 0)
            return fd;
        poll(NULL, 0, RETRY_MS);
    }
    error_set(error, "the node's profiler does not answer");
    return -1;
}

static void leave(const struct rank *rank, int fd, const struct child *child)
{
    struct packet packet;
    struct error note;

    packet_begin(&packet, VERB_LEAVE);
    packet_add_number(&packet, "user_us", child->user_us, 0);
    packet_add_number(&packet, "system_us", child->system_us, 0);
    packet_add_number(&packet, "read_bytes", child->read_bytes, 0);
    packet_add_number(&packet, "write_bytes", child->written_bytes, 0);
    if (!send_request(fd, &packet, &note))
        log_say("the profiler has gone, so %s lacks the command's end", rank->path);
    else if (*note.message != '\0')
        log_say("%s", note.message);
    else if (rank->is_first)
        log_say("job %" PRId64
                " is profiled in %s; `gridlog load` reads it into a --db of your own",
                rank->profile.job, rank->path);
}

int profile_main(const struct arguments *arguments)
{
    struct rank rank = {.profile.job = slurm_number("SLURM_JOB_ID")};
    struct child child;
    struct error error;

    rank.profile.is_in_slurm = rank.profile.job != ABSENT;
    if (!rank.profile.is_in_slurm)
        rank.profile.job = getpid();
    apply_arguments(&rank, arguments);

    const int fd = join(&rank, &error);
    if (rank.is_first)
        config_warn(&rank.profile.config);
    if (fd < 0 || !child_start(&child, arguments->operands, &error)) {
        log_say("%s; the command runs anyway, but is not profiled", error.message);
        child_execute(arguments->operands);
    }
    while (!child_update(&child))
        poll(&(struct pollfd){.fd = child.signals, .events = POLLIN}, 1, -1);
    leave(&rank, fd, &child);
    return child_propagate_exit(&child);
}
