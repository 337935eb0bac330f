#include "collector/daemon/control/suspend_request.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collector/jobs/job_table.h"
#include "collector/perf/counting.h"
#include "lib/base/text.h"

static bool is_trusted(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

/* The job that the caller names, if it is theirs; else any of a user who needs one. */
static const struct node_job *find_job(const struct sample *sample, uid_t uid, int64_t named)
{
    const struct node_job *found = NULL;

    for (size_t i = 0; i < sample->jobs.count; i++) {
        const struct node_job *job = sample->jobs.items[i];

        if (job->id == named && (job->uid == uid || is_trusted(uid)))
            return job;
        if (job->uid == uid && !is_trusted(uid))
            found = job;
    }
    return found;
}

static bool is_allowed(const struct sample *sample, uid_t uid, const struct node_job *job,
                       struct error *error)
{
    if (sample->config->suspend == SUSPEND_NO)
        return error_set(error, "this site does not allow it (suspend = no)");
    if (job == NULL && !is_trusted(uid))
        return error_set(error, "uid %u has no job on this node; start the command with srun", uid);
    for (size_t i = 0; sample->config->suspend == SUSPEND_ALONE && i < sample->jobs.count; i++) {
        if (job == NULL || sample->jobs.items[i]->id != job->id)
            return error_set(error, "this site allows it only to a job that has the node alone "
                                    "(suspend = alone); ask for the node with --exclusive");
    }
    return true;
}

bool suspend_request_grant(struct sample *sample, int socket, const struct message *message,
                           struct error *error)
{
    const bool is_for_job = strcmp(text_or_empty(message_get(message, "until")), "job") == 0;
    struct ucred peer;
    int64_t named;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return error_set(error, "the kernel does not name the peer: %s", strerror(errno));
    if (!number_parse(text_or_empty(message_get(message, "job")), 0, &named))
        named = ABSENT;
    /* The caller may be the first process of its job. */
    if (sample->job_table != NULL)
        job_table_refresh(sample->job_table);

    const struct node_job *job = find_job(sample, peer.uid, named);
    if (!is_allowed(sample, peer.uid, job, error))
        return false;
    return sample->counting == NULL ||
           counting_suspend(sample->counting, job != NULL ? job->incarnation : ABSENT,
                            is_for_job && job != NULL && job->id == named ? ABSENT : peer.pid,
                            error);
}
