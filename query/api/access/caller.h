/* A caller's role and rights, from its identity and [access], and the store as it may see it. */
#ifndef GRIDLOG_QUERY_API_ACCESS_CALLER_H
#define GRIDLOG_QUERY_API_ACCESS_CALLER_H

#include "lib/config/config.h"
#include "lib/store/read/acl.h"
#include "query/api/reply.h"

enum proof { PROOF_TOKEN, PROOF_MUNGE, PROOF_PROXY, PROOF_LOCAL };

/* In rising order. A summary service reads what every user does, and has no jobs of its own. */
enum role { ROLE_SUMMARY, ROLE_USER, ROLE_COORDINATOR, ROLE_ADMINISTRATOR, ROLE_OPERATOR };

extern const char *const role_names[];

struct caller {
    char name[ACL_NAME_MAX + 1];
    bool is_service;
    enum proof proof;
    int64_t expires; /* of a token; else ABSENT */
    enum role role;
    acl_grants grants;
};

/* Whether the lists of [access], and the files that they name, can be understood. */
MUST_CHECK bool caller_check_config(const struct config *config, struct error *error);

/* Visits the USER or @GROUP of each entry of [access] coordinators. */
typedef void caller_name_visitor(void *context, const char *who);
MUST_CHECK bool caller_visit_coordinators(const struct config *config, caller_name_visitor *visit,
                                          void *context, struct error *error);

/* With no [access] clusters, names each cluster on which that hides users' own jobs. */
void caller_log_unlisted_clusters(const struct config *config, struct store *store);

/* Each initializes a caller. Release it with caller_free, also after a failure. */
MUST_CHECK bool caller_as_user(struct caller *caller, const struct config *config, const char *name,
                               enum proof proof, struct error *error);
MUST_CHECK bool caller_as_uid(struct caller *caller, const struct config *config, int64_t uid,
                              enum proof proof, struct error *error);
void caller_as_service(struct caller *caller, const char *name, enum role role,
                       const char *cluster);

void caller_free(struct caller *caller);

/* With NULL: any cluster. */
bool caller_administers(const struct caller *caller, const char *cluster);

/* The one cluster on which it has grants of this type or a wider one, else NULL. */
const char *caller_only_cluster(const struct caller *caller, enum grant_type least);

/* Opens the store as the caller may see it. */
struct store *caller_open_store(const struct caller *caller, const char *db, struct error *error);

#endif
