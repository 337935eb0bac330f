#include "query/serve/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/spill.h"
#include "lib/base/subprocess.h"
#include "query/api/access/caller.h"

#define BLOCK_HEAD_BYTES offsetof(struct worker_block, bytes)

struct worker {
    int channel;
    struct worker_block block;
};

/* A message of one byte that carries a descriptor. It must not be moved. */
struct descriptor_message {
    struct msghdr header;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *prepare_message(struct descriptor_message *message)
{
    *message = (struct descriptor_message){.header = {.msg_iov = &message->data,
                                                      .msg_iovlen = 1,
                                                      .msg_control = message->control,
                                                      .msg_controllen = sizeof message->control},
                                           .data = {&message->byte, 1}};
    return CMSG_FIRSTHDR(&message->header);
}

static bool put(int channel, const void *bytes, size_t length)
{
    return TEMP_FAILURE_RETRY(send(channel, bytes, length, MSG_NOSIGNAL)) == (ssize_t)length;
}

static void take(const struct worker *worker, void *bytes, size_t size)
{
    if (TEMP_FAILURE_RETRY(recv(worker->channel, bytes, size, 0)) <= 0)
        _exit(EXIT_FAILURE);
}

static char *take_text(struct worker *worker)
{
    take(worker, worker->block.bytes, sizeof worker->block.bytes - 1);
    return memory_copy_text(worker->block.bytes);
}

static bool put_work(int channel, const struct work *work)
{
    const struct request *request = &work->request;
    const acl_grants *grants = &request->caller->grants;
    bool is_sent =
        put(channel, work, sizeof *work) &&
        put(channel, request->caller, sizeof *request->caller) &&
        put(channel, request->configured_cluster, strlen(request->configured_cluster) + 1);

    for (size_t i = 0; is_sent && i < grants->count; i++)
        is_sent = put(channel, &grants->items[i], sizeof grants->items[i]);
    for (size_t i = 0; is_sent && i < request->parameters.count; i++) {
        const struct parameter *parameter = &request->parameters.items[i];

        is_sent = put(channel, parameter, sizeof *parameter) &&
                  put(channel, parameter->value, strlen(parameter->value) + 1);
    }
    return is_sent;
}

static void take_work(struct worker *worker, struct work *work, struct caller *caller)
{
    struct request *request = &work->request;

    take(worker, work, sizeof *work);
    take(worker, caller, sizeof *caller);
    request->caller = caller;
    request->configured_cluster = take_text(worker);
    caller->grants.items = memory_zeroed(caller->grants.count, sizeof(struct grant));
    for (size_t i = 0; i < caller->grants.count; i++)
        take(worker, &caller->grants.items[i], sizeof(struct grant));
    request->parameters.capacity = request->parameters.count;
    request->parameters.items = memory_zeroed(request->parameters.count, sizeof(struct parameter));
    for (size_t i = 0; i < request->parameters.count; i++) {
        take(worker, &request->parameters.items[i], sizeof(struct parameter));
        request->parameters.items[i].value = take_text(worker);
    }
}

static void put_block(struct worker *worker, int type)
{
    struct worker_block *block = &worker->block;

    block->type = type;
    if (!put(worker->channel, block,
             BLOCK_HEAD_BYTES + (type == BLOCK_FAILED ? sizeof block->error : block->length)) ||
        type != BLOCK_MORE)
        _exit(EXIT_SUCCESS);
    block->length = 0;
}

static ssize_t write_blocks(void *context, const char *bytes, size_t length)
{
    struct worker *worker = context;
    struct worker_block *block = &worker->block;

    for (size_t done = 0, part; done < length; done += part) {
        if (block->length == sizeof block->bytes)
            put_block(worker, BLOCK_MORE);
        part = (size_t)number_min((int64_t)(length - done),
                                  (int64_t)(sizeof block->bytes - block->length));
        memcpy(block->bytes + block->length, bytes + done, part);
        block->length += part;
    }
    return (ssize_t)length;
}

/* Only memory_check calls exit. */
static void report_no_memory(int status, void *context)
{
    struct worker *worker = context;

    (void)status;
    error_set_as(&worker->block.error, ERROR_TOO_LARGE,
                 "the answer needs more memory than the server gives one request; ask for less, "
                 "as with a shorter range or a limit, or have [serve] request_memory raised");
    put_block(worker, BLOCK_FAILED);
}

/* Where the machine or the server's cgroup runs out first, the kernel kills a worker. */
static void limit_memory(int64_t bytes)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    struct rlimit limit;

    if (score != NULL) {
        fputs("1000", score);
        fclose(score);
    }
#ifdef __SANITIZE_ADDRESS__
    bytes = INT64_MAX; /* its shadow memory would count */
#endif
    if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > (rlim_t)bytes) {
        limit.rlim_cur = (rlim_t)bytes;
        setrlimit(RLIMIT_DATA, &limit);
    }
}

static void run_worker(int channel, int64_t bytes)
{
    struct worker worker = {.channel = channel};
    struct caller caller;
    struct error error;
    struct work work;

    on_exit(report_no_memory, &worker);
    take_work(&worker, &work, &caller);
    limit_memory(bytes);

    FILE *out =
        memory_check(fopencookie(&worker, "w", (cookie_io_functions_t){.write = write_blocks}));
    /* A slow client must not keep the snapshot open, since the store's log grows meanwhile. */
    FILE *spill = spill_open(out, channel);
    if (work.answer(&work, spill, &error)) {
        fclose(spill);
        fclose(out);
        put_block(&worker, BLOCK_LAST);
    }
    /* SQLite and libpq both say so. */
    if (error.code == ERROR_STORE_FAILED && strstr(error.message, "out of memory") != NULL)
        memory_check(NULL);
    worker.block.error = error;
    put_block(&worker, BLOCK_FAILED);
}

/* It ends when the server closes the channel, so that the server can finish its replies. */
static _Noreturn void run_fork_server(int requests, int64_t worker_bytes)
{
    static const int ignored[] = {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    struct descriptor_message message;

    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    for (;;) {
        const struct cmsghdr *control = prepare_message(&message);
        int channel;

        if (TEMP_FAILURE_RETRY(recvmsg(requests, &message.header, 0)) <= 0)
            _exit(EXIT_SUCCESS);
        if (control->cmsg_len != CMSG_LEN(sizeof channel))
            continue;
        memcpy(&channel, CMSG_DATA(control), sizeof channel);
        if (subprocess_fork(SUBPROCESS_KILL_WITH_PARENT) == 0) {
            close(requests);
            run_worker(channel, worker_bytes);
        }
        close(channel);
    }
}

bool fork_server_start(struct fork_server *server, int64_t worker_bytes, struct error *error)
{
    server->pid =
        subprocess_fork_with_channel(SUBPROCESS_KILL_WITH_PARENT | SUBPROCESS_CLOSE_OTHERS,
                                     &server->channel, "the fork server", error);
    if (server->pid == 0)
        run_fork_server(server->channel, worker_bytes);
    return server->pid > 0;
}

bool fork_server_check(struct fork_server *server, struct error *error)
{
    return waitpid(server->pid, NULL, WNOHANG) == 0 ||
           error_set(error,
                     "the process that starts the workers was killed; start the server again");
}

void fork_server_stop(struct fork_server *server)
{
    close(server->channel);
    TEMP_FAILURE_RETRY(waitpid(server->pid, NULL, 0));
}

int worker_start(const struct fork_server *server, const struct work *work)
{
    struct descriptor_message message;
    struct cmsghdr *control = prepare_message(&message);
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    control->cmsg_len = CMSG_LEN(sizeof(int));
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), &ends[1], sizeof(int));

    const bool is_passed =
        TEMP_FAILURE_RETRY(sendmsg(server->channel, &message.header, MSG_NOSIGNAL)) > 0;
    close(ends[1]);
    if (is_passed && put_work(ends[0], work))
        return ends[0];
    close(ends[0]);
    return -1;
}

void worker_receive(int channel, struct worker_block *block)
{
    if (TEMP_FAILURE_RETRY(recv(channel, block, sizeof *block, 0)) >= (ssize_t)BLOCK_HEAD_BYTES)
        return;
    block->type = BLOCK_FAILED;
    error_set(&block->error, "the process for this request could not start or was killed, as when "
                             "the server's machine is out of memory; try again, or ask for less");
}
