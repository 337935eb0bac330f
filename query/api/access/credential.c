#include "query/api/access/credential.h"

#ifdef WITH_MUNGE

#include <gnutls/crypto.h>
#include <munge.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "query/api/access/keys.h"

#define DIGEST_BYTES 32

static char *write_payload(const char *url, struct request_line line)
{
    char *request = memory_printf("%s %s%s", line.method, url, line.target);
    unsigned char digest[DIGEST_BYTES];
    char hex[2 * DIGEST_BYTES + 1];

    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, request, strlen(request), digest) != 0)
        abort();
    keys_to_hex(hex, digest, sizeof digest);
    free(request);
    return memory_printf("gridlog 1 %s", hex);
}

static munge_ctx_t open_context(const struct config *config)
{
    munge_ctx_t context = memory_check(munge_ctx_create());

    if (*config->serve.munge_socket != '\0')
        munge_ctx_set(context, MUNGE_OPT_SOCKET, config->serve.munge_socket);
    return context;
}

static const char *explain(munge_ctx_t context, munge_err_t fault)
{
    const char *detail = munge_ctx_strerror(context);

    return detail != NULL ? detail : munge_strerror(fault);
}

static bool find_server_uid(const struct config *config, int64_t *uid, struct error *error)
{
    const struct passwd *entry = getpwnam(config->serve.user);

    if (entry != NULL)
        *uid = entry->pw_uid;
    return entry != NULL || (number_parse(config->serve.user, 0, uid) && *uid < UINT32_MAX) ||
           error_set(error,
                     "MUNGE needs the server's user, and there is no user '%s' here; give its name "
                     "or number as [serve] user in the config, or set GRIDLOG_TOKEN",
                     config->serve.user);
}

char *credential_make(const struct config *config, const char *url, struct request_line line,
                      struct error *error)
{
    char *credential = NULL;
    int64_t uid;

    if (!find_server_uid(config, &uid, error))
        return NULL;

    munge_ctx_t context = open_context(config);
    char *payload = write_payload(url, line);
    munge_err_t fault = munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, (uid_t)uid);
    if (fault == EMUNGE_SUCCESS)
        fault = munge_encode(&credential, context, payload, (int)strlen(payload));
    if (fault != EMUNGE_SUCCESS)
        error_set(error, "MUNGE cannot say who you are: %s; start munged, or set GRIDLOG_TOKEN",
                  explain(context, fault));
    free(payload);
    munge_ctx_destroy(context);
    return credential;
}

static bool is_for(const char *const *urls, struct request_line line, const void *payload,
                   int length)
{
    bool is_found = false;

    for (; !is_found && *urls != NULL; urls++) {
        char *expected = write_payload(*urls, line);

        is_found =
            strlen(expected) == (size_t)length && memcmp(expected, payload, (size_t)length) == 0;
        free(expected);
    }
    return is_found;
}

bool credential_check(const struct config *config, const char *credential, const char *const *urls,
                      struct request_line line, int64_t *uid, struct error *error)
{
    munge_ctx_t context = open_context(config);
    void *payload = NULL;
    int length = 0;
    uid_t maker, reader = MUNGE_UID_ANY;
    bool is_good = false;
    const munge_err_t fault = munge_decode(credential, context, &payload, &length, &maker, NULL);

    if (fault == EMUNGE_SUCCESS)
        munge_ctx_get(context, MUNGE_OPT_UID_RESTRICTION, &reader);
    if (fault != EMUNGE_SUCCESS && fault != EMUNGE_CRED_UNAUTHORIZED)
        error_set(error, "the server cannot check the MUNGE credential: %s", munge_strerror(fault));
    else if (reader != geteuid())
        error_set(error, "the MUNGE credential is not for the server's user; set [serve] user in "
                         "the config to the user that runs it");
    else if (!is_for(urls, line, payload, length))
        error_set(error, "the MUNGE credential is for another request, or for another URL than %s",
                  urls[0]);
    else
        is_good = true;
    *uid = is_good ? (int64_t)maker : ABSENT;
    free(payload);
    munge_ctx_destroy(context);
    return is_good;
}

#else

#include <stddef.h>

char *credential_make(const struct config *config, const char *url, struct request_line line,
                      struct error *error)
{
    (void)config, (void)url, (void)line;
    error_set(error, "this gridlog was built without MUNGE; set GRIDLOG_TOKEN");
    return NULL;
}

bool credential_check(const struct config *config, const char *credential, const char *const *urls,
                      struct request_line line, int64_t *uid, struct error *error)
{
    (void)config, (void)credential, (void)urls, (void)line, (void)uid;
    return error_set(error, "the server was built without MUNGE; set GRIDLOG_TOKEN");
}

#endif
