/* One rank of a profile: it finds or starts the node's profiler, and wraps its command. */
#include "collector/task/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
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
#include "lib/base/text.h"
#include "lib/base/times.h"
#include "lib/control/client.h"

#define DEFAULT_OUTPUT "gridlog-%j-%h.log"
#define PATIENCE_MS (30 * SECOND_MS)
#define RETRY_MS 5

struct rank {
    struct profile profile;
    const char *config_path;
    const char *epoch;
    const char *awake;
    const char *pattern;
    char hpcmd_epoch[TIME_TEXT_SIZE];
    char path[CONFIG_TEXT_SIZE];
    struct sockaddr_un address;
    bool is_first; /* it started the profiler, and speaks for all */
};

static int take_option(struct rank *rank, int option, char **argv)
{
    switch (option) {
    case 'e':
        rank->epoch = optarg;
        return GO_ON;
    case 'a':
        rank->awake = optarg;
        return GO_ON;
    case 'o':
        rank->pattern = optarg;
        return *optarg != '\0' ? GO_ON : usage_error("--output needs the name of a file");
    case 'j':
        return number_parse(optarg, 0, &rank->profile.job) && rank->profile.job > 0 &&
                       rank->profile.job <= UINT32_MAX
                   ? GO_ON
                   : usage_error("--job needs a number from 1 to 4294967295, not '%.40s'", optarg);
    case 'c':
        rank->config_path = optarg;
        return GO_ON;
    case 'h':
        return usage_help();
    case 'V':
        return usage_version();
    default:
        return usage_bad_option(option, argv);
    }
}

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

static int parse_options(struct rank *rank, int argc, char **argv)
{
    static const struct option options[] = {
        {"epoch", required_argument, NULL, 'e'},  {"awake", required_argument, NULL, 'a'},
        {"output", required_argument, NULL, 'o'}, {"job", required_argument, NULL, 'j'},
        {"config", required_argument, NULL, 'c'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {0},
    };
    struct error error;

    for (int option; (option = getopt_long(argc, argv, "+:c:h", options, NULL)) != -1;) {
        const int status = take_option(rank, option, argv);

        if (status != GO_ON)
            return status;
    }
    if (rank->epoch == NULL && rank->awake == NULL && strcmp(argv[0], PROFILE_ALIAS) == 0 &&
        !take_hpcmd_times(rank, &error))
        return usage_error("%s", error.message);
    if (rank->epoch == NULL)
        rank->epoch = "1s";
    if (!set_times(rank, &rank->profile.config, &error))
        return usage_error("%s", error.message);
    return optind < argc ? GO_ON : usage_error("name the command to run");
}

static void take_names(struct config *config)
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

/* An abstract name, which needs no folder and goes with its process. */
static void name_socket(struct rank *rank)
{
    const int64_t step = slurm_number("SLURM_STEP_ID");
    char *whole = memory_printf("%s %s", rank->profile.config.host, rank->path);

    rank->profile.has_other_ranks = step != ABSENT && slurm_number("SLURM_STEP_NUM_TASKS") > 1;
    rank->address.sun_family = AF_UNIX;
    snprintf(rank->address.sun_path + 1, sizeof rank->address.sun_path - 1,
             "gridlog-profile.%u.%" PRId64 ".%" PRId64 ".%" PRIx64, geteuid(), rank->profile.job,
             rank->profile.has_other_ranks ? step : -(int64_t)getpid(),
             text_hash(whole, strlen(whole)));
    free(whole);
}

/* It must not hold the command's pipes open, nor go with the signals that the command gets. */
static _Noreturn void become_profiler(const struct rank *rank, int listener, const char *output)
{
    const int nowhere = open("/dev/null", O_RDWR);
    struct error error;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    if (fork() != 0)
        _exit(EXIT_SUCCESS);
    listener = fcntl(listener, F_DUPFD, STDERR_FILENO + 1);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    dup2(listener, STDERR_FILENO + 1);
    closefrom(STDERR_FILENO + 2);

    struct producer *producer = producer_open(output, &error);
    if (producer != NULL)
        profiler_run(&rank->profile, STDERR_FILENO + 1, producer);
    _exit(EXIT_SUCCESS);
}

static bool start_profiler(struct rank *rank, int listener, struct error *error)
{
    char output[sizeof "file:" + sizeof rank->path];

    snprintf(output, sizeof output, "file:%s", rank->path);

    /* Tried here, where a failure can be told. */
    struct producer *producer = producer_open(output, error);
    if (producer == NULL)
        return false;
    producer_close(producer);

    const pid_t child = fork();
    if (child == 0)
        become_profiler(rank, listener, output);
    if (child < 0)
        return error_set(error, "cannot start the profiler: %s", strerror(errno));
    waitpid(child, NULL, 0);
    rank->is_first = true;
    return true;
}

/* Whoever binds the name first starts the profiler. Losing that race is no failure. */
static bool offer_profiler(struct rank *rank, struct error *error)
{
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const bool is_ours = bind(fd, (struct sockaddr *)&rank->address, sizeof rank->address) == 0 &&
                         listen(fd, SOMAXCONN) == 0;
    const bool is_sound =
        is_ours ? start_profiler(rank, fd, error)
                : errno == EADDRINUSE || error_set(error, "cannot listen: %s", strerror(errno));

    close(fd);
    return is_sound;
}

/* The note is the reply's, or empty. */
static bool converse(int fd, const struct packet *packet, struct error *note)
{
    struct packet reply;
    struct message message;
    struct error error;

    if (!packet_send(packet, fd) ||
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS) != 1 ||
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
        peer.uid == geteuid() && converse(fd, &packet, &note)) {
        if (rank->is_first && *note.message != '\0')
            log_say("%s", note.message);
        return fd;
    }
    close(fd);
    return -1;
}

static int join(struct rank *rank, struct error *error)
{
    const int64_t give_up_at = clock_steady_ms() + PATIENCE_MS;
    struct config *config = &rank->profile.config;

    if (!config_read(config, rank->config_path, error) ||
        !config_require(config, "grid collector", error) || !set_times(rank, config, error))
        return -1;
    take_names(config);
    if (!name_output(rank, error))
        return -1;
    name_socket(rank);
    while (!rank->is_first && clock_steady_ms() < give_up_at) {
        if (!offer_profiler(rank, error))
            return -1;

        const int fd = try_to_join(rank);
        if (fd >= 0)
            return fd;
        poll(NULL, 0, RETRY_MS);
    }
    error_set(error, "the node's profiler does not answer");
    return -1;
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static void leave(const struct rank *rank, int fd, const struct child *child)
{
    struct packet packet;
    struct error note;

    packet_begin(&packet, VERB_LEAVE);
    packet_add_number(&packet, "user_us", microseconds(child->usage.ru_utime), 0);
    packet_add_number(&packet, "system_us", microseconds(child->usage.ru_stime), 0);
    packet_add_number(&packet, "read_bytes", child->read_bytes, 0);
    packet_add_number(&packet, "write_bytes", child->written_bytes, 0);
    if (!converse(fd, &packet, &note))
        log_say("the profiler has gone, so %s lacks the command's end", rank->path);
    else if (*note.message != '\0')
        log_say("%s", note.message);
    else if (rank->is_first)
        log_say("job %" PRId64
                " is profiled in %s; `gridlog load` reads it into a --db of your own",
                rank->profile.job, rank->path);
}

int profile_main(int argc, char **argv)
{
    struct rank rank = {.pattern = DEFAULT_OUTPUT, .profile.job = slurm_number("SLURM_JOB_ID")};
    struct child child;
    struct error error;

    rank.profile.is_in_slurm = rank.profile.job != ABSENT;
    if (!rank.profile.is_in_slurm)
        rank.profile.job = getpid();

    const int status = parse_options(&rank, argc, argv);
    if (status != GO_ON)
        return status;
    rank.profile.command = basename(argv[optind]);

    const int fd = join(&rank, &error);
    if (rank.is_first)
        config_warn(&rank.profile.config);
    if (fd < 0 || !child_start(&child, argv + optind, &error)) {
        log_say("%s; the command runs anyway, but is not profiled", error.message);
        child_execute(argv + optind);
    }
    while (!child_attend(&child))
        poll(&(struct pollfd){.fd = child.signals, .events = POLLIN}, 1, -1);
    leave(&rank, fd, &child);
    return child_imitate_end(&child);
}
