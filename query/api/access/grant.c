#include "query/api/access/grant.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/times.h"
#include "query/api/access/sessions.h"

#define USUAL_LIFETIME_MS (12 * HOUR_MS)

static const struct flag parameters[] = {
    {.name = "expires", .value = "DURATION", .help = "how long it lasts; a user's 12h by default"},
    {.name = "user", .value = "NAME", .help = "at the centre: make it for this user"},
    {.name = "service", .value = "NAME", .help = "make one that can be revoked, for a service"},
    {.name = "role", .value = "ROLE", .help = "the service's: summary, administrator or operator"},
    {.name = "list", .help = "list the services"},
    {.name = "revoke", .value = "NAME", .help = "end this service's token"},
    {0},
};

const struct api_read api_token = {"token", .parameters = parameters};

static bool begin_claims(struct claims *claims, const struct request *request, const char *name,
                         int64_t lifetime, int64_t longest, struct error *error)
{
    char limit[TIME_TEXT_SIZE];

    if (!acl_takes_name(name))
        return request_refuse(error, "'%s' is not a name of 1 to %d letters, digits and ._-@+$",
                              name, ACL_NAME_MAX);
    if (!request_duration(request, "expires", &lifetime, error))
        return false;
    duration_format(limit, longest);
    if (lifetime < SECOND_MS || lifetime > longest)
        return request_refuse(error, "--expires: choose from 1s to %s", limit);
    claims->expires = number_min(clock_wall_ms() + lifetime, TIME_MAX_MS) / SECOND_MS * SECOND_MS;
    snprintf(claims->name, sizeof claims->name, "%s", name);
    keys_draw_hex(claims->id, TOKEN_ID_BYTES);
    return true;
}

static json_object *describe_expiry(const struct claims *claims)
{
    return reply_time(claims->expires + SECOND_MS > TIME_MAX_MS ? ABSENT : claims->expires);
}

static json_object *hand_over(const struct token_issuer *issuer, const struct claims *claims)
{
    json_object *reply = reply_new();
    char *token = token_sign(issuer->keys, claims);
    struct claims link_claims = *claims;

    link_claims.use = TOKEN_FOR_LINK;

    char *link_token = token_sign(issuer->keys, &link_claims);
    char *link = memory_printf("%s/login?token=%s", issuer->url, link_token);

    reply_put(reply, "name", reply_text(claims->name));
    reply_put(reply, "expires", describe_expiry(claims));
    reply_put(reply, "token", reply_text(token));
    reply_put(reply, "link", reply_text(link));
    free(link);
    free(link_token);
    free(token);
    return reply;
}

static json_object *grant_user(struct token_issuer *issuer, const struct request *request,
                               struct error *error)
{
    const char *other = request_text(request, "user");
    const int64_t longest = issuer->config->serve.token_lifetime_ms;
    struct claims claims = {0};

    if (other != NULL && issuer->caller->proof != PROOF_LOCAL)
        error_set_as(error, ERROR_FORBIDDEN,
                     "--user works only at the centre, for whoever holds the server's key");
    else if (request_text(request, "role") != NULL)
        request_refuse(error, "--role needs --service; a user's role comes from the config");
    else if (begin_claims(&claims, request, other != NULL ? other : issuer->caller->name,
                          number_min(USUAL_LIFETIME_MS, longest), longest, error) &&
             sessions_add_link(issuer->keys, &claims, error))
        return hand_over(issuer, &claims);
    return NULL;
}

/* An administrator manages the services of their clusters, and an operator all. */
static bool may_manage(const struct caller *caller, json_object *service)
{
    const char *cluster = reply_get_text(service, "cluster");

    return caller->role == ROLE_OPERATOR ||
           (cluster != NULL && caller_administers(caller, cluster));
}

static json_object *plan_service(struct token_issuer *issuer, const struct request *request,
                                 struct error *error)
{
    const char *const roles[] = {role_names[ROLE_SUMMARY], role_names[ROLE_ADMINISTRATOR],
                                 role_names[ROLE_OPERATOR], NULL};
    const char *cluster = request_text(request, "cluster");
    int choice = 0;

    if (!request_choice(request, "role", roles, &choice, error))
        return NULL;
    if (cluster == NULL)
        cluster = caller_only_cluster(issuer->caller, GRANT_EVERYTHING);
    if (cluster != NULL ? !acl_takes_name(cluster)
                        : roles[choice] == role_names[ROLE_ADMINISTRATOR]) {
        request_refuse(error, "--cluster: name the cluster that the service is for");
        return NULL;
    }

    json_object *service = reply_object();
    reply_put(service, "name", reply_text(request_text(request, "service")));
    reply_put(service, "role", reply_text(roles[choice]));
    reply_put(service, "cluster",
              reply_text(roles[choice] != role_names[ROLE_OPERATOR] ? cluster : NULL));
    if (may_manage(issuer->caller, service))
        return service;
    json_object_put(service);
    error_set_as(error, ERROR_FORBIDDEN,
                 "an administrator grants only what they may read themselves, with --cluster");
    return NULL;
}

static json_object *grant_service(struct token_issuer *issuer, const struct request *request,
                                  struct error *error)
{
    struct claims claims = {.is_service = true};
    json_object *service = begin_claims(&claims, request, request_text(request, "service"),
                                        TIME_MAX_MS, TIME_MAX_MS, error)
                               ? plan_service(issuer, request, error)
                               : NULL;

    if (service == NULL)
        return NULL;
    reply_put(service, "id", reply_text(claims.id));
    reply_put(service, "made_by", reply_text(issuer->caller->name));
    reply_put(service, "made", reply_time(clock_wall_ms()));
    reply_put(service, "expires", describe_expiry(&claims));

    char *file = memory_printf(TOKEN_SERVICE_PREFIX "%s", claims.name);
    const bool is_kept =
        sessions_add_link(issuer->keys, &claims, error) &&
        keys_write(issuer->keys, file, json_object_to_json_string(service), false, error);
    if (!is_kept && errno == EEXIST)
        request_refuse(error, "the service %s has a token; --revoke it, or choose another name",
                       claims.name);
    free(file);
    json_object_put(service);
    return is_kept ? hand_over(issuer, &claims) : NULL;
}

static json_object *list_services(const struct token_issuer *issuer, struct error *error)
{
    const size_t prefix = strlen(TOKEN_SERVICE_PREFIX);
    struct dirent **files;
    const int count = scandirat(issuer->keys->folder, ".", &files, NULL, alphasort);

    if (count < 0) {
        error_set(error, "cannot list the services: %s", strerror(errno));
        return NULL;
    }

    json_object *reply = reply_new();
    json_object *services = reply_put(reply, "services", reply_array());
    for (int i = 0; i < count; i++) {
        json_object *service = strncmp(files[i]->d_name, TOKEN_SERVICE_PREFIX, prefix) == 0
                                   ? token_find_service(issuer->keys, files[i]->d_name + prefix)
                                   : NULL;

        if (service != NULL && may_manage(issuer->caller, service))
            reply_append(services, json_object_get(service));
        json_object_put(service);
        free(files[i]);
    }
    free((void *)files);
    return reply;
}

static json_object *revoke_service(const struct token_issuer *issuer, const char *name,
                                   struct error *error)
{
    json_object *service = token_find_service(issuer->keys, name);
    char *file = memory_printf(TOKEN_SERVICE_PREFIX "%s", name);
    json_object *reply = NULL;

    if (service == NULL || !may_manage(issuer->caller, service)) {
        error_set_as(error, ERROR_NOT_FOUND,
                     "you manage no service '%s'; --list shows those that you do", name);
    } else if (unlinkat(issuer->keys->folder, file, 0) != 0 || fsync(issuer->keys->folder) != 0) {
        error_set(error, "cannot revoke the service %s: %s", name, strerror(errno));
    } else {
        reply = reply_new();
        reply_put(reply, "revoked", reply_text(name));
    }
    free(file);
    json_object_put(service);
    return reply;
}

json_object *grant_answer(struct token_issuer *issuer, const struct request *request,
                          struct error *error)
{
    const enum proof proof = issuer->caller->proof;
    const char *revoked = request_text(request, "revoke");
    const bool lists = request_text(request, "list") != NULL;
    const int about_services =
        (revoked != NULL) + lists + (request_text(request, "service") != NULL);

    /* Else a token could renew itself for ever. */
    if (proof != PROOF_MUNGE && proof != PROOF_LOCAL)
        error_set_as(error, ERROR_FORBIDDEN,
                     "tokens are managed by MUNGE or at the centre only; unset GRIDLOG_TOKEN");
    else if (about_services + (request_text(request, "user") != NULL) > 1)
        request_refuse(error, "choose one of --user, --service, --list and --revoke");
    else if (about_services == 0)
        return grant_user(issuer, request, error);
    else if (!caller_administers(issuer->caller, NULL))
        error_set_as(error, ERROR_FORBIDDEN,
                     "only administrators and operators manage the tokens of services");
    else if (lists)
        return list_services(issuer, error);
    else
        return revoked != NULL ? revoke_service(issuer, revoked, error)
                               : grant_service(issuer, request, error);
    return NULL;
}
