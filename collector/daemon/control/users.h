/* The users who are connected to the control socket, or were lately, and their names. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_USERS_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_USERS_H

#include <sys/queue.h>
#include <sys/types.h>

#include "collector/sampler/loop.h"
#include "lib/record/kinds/task.h"

struct users;

struct user {
    uid_t uid;
    char name[TASK_USER_MAX + 1]; /* empty while unknown */
    bool is_settled;              /* the name has come, or is no longer worth waiting for */
    bool is_trusted;              /* root, or the collector's own user */
    size_t connections;
    int64_t bucket_full_us; /* by the steady clock: when their rate limit's bucket is full */
    int64_t burst_since; /* the start of the last epoch in which a task of theirs was in a burst */

    /* The module's own. */
    struct users *users;
    struct name_lookup *lookup;
    bool wants_lookup;
    int64_t stale_at_ms;
    struct loop_timer name_timer;
    TAILQ_ENTRY(user) link;
};

/* `settled` is called from the loop when a user's is_settled becomes true. */
struct users *users_open(struct loop *loop, void (*settled)(void *context), void *context);

/* Counts one more connection. The user stays in place until that is released. */
struct user *users_acquire(struct users *users, uid_t uid);
void users_release(struct user *user);

/* Whether a list of names and uids, separated by commas or blanks, has this user. */
bool user_is_listed(const struct user *user, const char *list);

void users_close(struct users *users);

#endif
