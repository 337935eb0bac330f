#include "collector/daemon/control/users.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/daemon/control/name_lookup.h"
#include "lib/base/memory.h"

#define CACHED_USERS 256
#define LOOKUPS_AT_ONCE 8
#define NAME_WAIT_MS SECOND_MS
#define NAME_LIFE_MS HOUR_MS
#define FAILURE_LIFE_MS MINUTE_MS

struct users {
    struct loop *loop;
    void (*settled)(void *context);
    void *context;
    TAILQ_HEAD(, user) all; /* the one who connected longest ago is first */
    size_t count;
    size_t lookups;
};

struct users *users_open(struct loop *loop, void (*settled)(void *context), void *context)
{
    struct users *users = memory_zeroed(1, sizeof *users);

    *users = (struct users){.loop = loop, .settled = settled, .context = context};
    TAILQ_INIT(&users->all);
    return users;
}

static void settle(void *context)
{
    struct user *user = context;

    loop_cancel_timer(user->users->loop, &user->name_timer);
    user->is_settled = true;
    user->users->settled(user->users->context);
}

static void start_lookups(struct users *users);

static void on_name(void *context, const char *name)
{
    struct user *user = context;

    user->lookup = NULL;
    user->users->lookups--;
    user->stale_at_ms = clock_steady_ms() + (*name != '\0' ? NAME_LIFE_MS : FAILURE_LIFE_MS);
    if (*name != '\0')
        snprintf(user->name, sizeof user->name, "%s", name);
    start_lookups(user->users);
    if (!user->is_settled)
        settle(user);
}

static void start_lookups(struct users *users)
{
    for (struct user *user = TAILQ_FIRST(&users->all);
         user != NULL && users->lookups < LOOKUPS_AT_ONCE; user = TAILQ_NEXT(user, link)) {
        if (!user->wants_lookup)
            continue;
        user->wants_lookup = false;
        user->lookup = name_lookup_start(users->loop, user->uid, on_name, user);
        users->lookups += user->lookup != NULL;
    }
}

static void discard(struct user *user)
{
    if (user->lookup != NULL)
        name_lookup_cancel(user->lookup);
    loop_cancel_timer(user->users->loop, &user->name_timer);
    free(user);
}

static void forget_one_idle(struct users *users)
{
    struct user *user = TAILQ_FIRST(&users->all);

    while (user != NULL && (user->connections > 0 || user->lookup != NULL))
        user = TAILQ_NEXT(user, link);
    if (user != NULL) {
        TAILQ_REMOVE(&users->all, user, link);
        users->count--;
        discard(user);
    }
}

static struct user *make_user(struct users *users, uid_t uid)
{
    struct user *user = memory_zeroed(1, sizeof *user);

    if (users->count >= CACHED_USERS)
        forget_one_idle(users);
    users->count++;
    user->uid = uid;
    user->is_trusted = uid == 0 || uid == geteuid();
    user->users = users;
    user->name_timer = (struct loop_timer){.expired = settle, .context = user};
    /* A step that ends waits for root's message, which must not wait for a look-up. */
    if (uid == 0) {
        snprintf(user->name, sizeof user->name, "root");
        user->stale_at_ms = INT64_MAX;
        user->is_settled = true;
    } else {
        loop_start_timer(users->loop, &user->name_timer, NAME_WAIT_MS);
    }
    return user;
}

struct user *users_acquire(struct users *users, uid_t uid)
{
    struct user *user = TAILQ_FIRST(&users->all);

    while (user != NULL && user->uid != uid)
        user = TAILQ_NEXT(user, link);
    if (user != NULL)
        TAILQ_REMOVE(&users->all, user, link);
    else
        user = make_user(users, uid);
    TAILQ_INSERT_TAIL(&users->all, user, link);
    user->connections++;
    if (user->lookup == NULL && clock_steady_ms() >= user->stale_at_ms) {
        user->wants_lookup = true;
        start_lookups(users);
    }
    return user;
}

void users_release(struct user *user)
{
    user->connections--;
}

static bool is_word(const char *word, size_t length, const char *text)
{
    return length > 0 && strlen(text) == length && memcmp(word, text, length) == 0;
}

bool user_is_listed(const struct user *user, const char *list)
{
    char uid[NUMBER_TEXT_SIZE];

    number_format(uid, user->uid, 0);
    while (*list != '\0') {
        const size_t length = strcspn(list, ", \t");

        if (is_word(list, length, uid) || is_word(list, length, user->name))
            return true;
        list += length > 0 ? length : 1;
    }
    return false;
}

void users_close(struct users *users)
{
    struct user *next;

    for (struct user *user = TAILQ_FIRST(&users->all); user != NULL; user = next) {
        next = TAILQ_NEXT(user, link);
        discard(user);
    }
    free(users);
}
