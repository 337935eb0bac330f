#include "query/api/access/digest_choice.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_NAME "no-digest.%s"

static const struct flag parameters[] = {
    {.name = "send", .value = "on|off", .help = "the same as the argument"},
    {.name = "user", .value = "NAME", .help = "for operators: this user's, not your own"},
    {0},
};

const struct api_read api_digest = {"digest", .parameters = parameters};

bool digest_choice_read(const char *folder, const char *user, bool *is_wanted, struct error *error)
{
    char *path = memory_printf("%s/" FILE_NAME, folder, user);

    *is_wanted = access(path, F_OK) != 0;

    const bool is_read = !*is_wanted || errno == ENOENT ||
                         error_set(error, "cannot tell who has turned the digest off: %s: %s",
                                   folder, strerror(errno));
    free(path);
    return is_read;
}

static bool choose(const struct keys *keys, const char *user, bool is_wanted, struct error *error)
{
    char *name = memory_printf(FILE_NAME, user);
    const bool is_kept = (is_wanted ? unlinkat(keys->folder, name, 0) == 0 || errno == ENOENT ||
                                          error_set(error, "cannot delete %s/%s: %s", keys->path,
                                                    name, strerror(errno))
                                    : keys_write(keys, name, "", true, error)) &&
                         (fsync(keys->folder) == 0 ||
                          error_set(error, "cannot write to %s: %s", keys->path, strerror(errno)));

    free(name);
    return is_kept;
}

static const char *find_user(const struct caller *caller, const struct request *request,
                             struct error *error)
{
    const char *other = request_text(request, "user");

    /* A browser sends a proxy's password also with a form of another site. */
    if (caller->proof == PROOF_PROXY)
        error_set_as(error, ERROR_FORBIDDEN, "run 'gridlog digest' on a login node");
    else if (other != NULL && caller->role != ROLE_OPERATOR)
        error_set_as(error, ERROR_FORBIDDEN, "--user is for operators");
    else if (other != NULL && !acl_takes_name(other))
        request_refuse(error, "--user: '%s' is not a user's name", other);
    else if (other == NULL && caller->is_service)
        request_refuse(error, "a service gets no digest");
    else
        return other != NULL ? other : caller->name;
    return NULL;
}

json_object *digest_choice_answer(const struct keys *keys, const struct caller *caller,
                                  const struct request *request, struct error *error)
{
    const char *user = find_user(caller, request, error);
    int choice = -1;
    bool is_wanted;

    if (user == NULL ||
        !request_choice(request, "send", (const char *const[]){"off", "on", NULL}, &choice,
                        error) ||
        (choice >= 0 && !choose(keys, user, choice == 1, error)) ||
        !digest_choice_read(keys->path, user, &is_wanted, error))
        return NULL;

    json_object *reply = reply_new();
    reply_put(reply, "user", reply_text(user));
    reply_put(reply, "digest", json_object_new_boolean(is_wanted));
    return reply;
}
