#include <errno.h>
#include <glob.h>
#include <gnutls/x509.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/analysis/health/centre.h"
#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/base/times.h"

#define WARNING_MS (30 * DAY_MS)
#define CRITICAL_MS (7 * DAY_MS)
#define RENEWAL "Renew it with gridlog-certs, and restart a centre's rsyslog. Else no line passes."

/* A site can have a file for each node, made on one day. Those of one fate are one problem. */
struct fate {
    enum severity severity;
    const char *verb;
    size_t count;
    int64_t at;    /* the earliest */
    char *example; /* its path */
};

enum { EXPIRED, EXPIRES_NOW, EXPIRES_SOON, EARLY, FATE_COUNT };

static void note(struct fate *fate, const char *path, int64_t at)
{
    if (fate->count++ == 0 || at < fate->at) {
        free(fate->example);
        fate->example = memory_copy_text(path);
        fate->at = at;
    }
}

static void check_one(json_object *reply, const char *path, gnutls_x509_crt_t certificate,
                      int64_t now, struct fate *fates)
{
    const int64_t begins = gnutls_x509_crt_get_activation_time(certificate) * SECOND_MS;
    const int64_t ends = gnutls_x509_crt_get_expiration_time(certificate) * SECOND_MS;
    json_object *entry = reply_append(reply_get(reply, "certificates"), reply_object());

    reply_put(entry, "path", reply_text(path));
    reply_put(entry, "expires", reply_time(ends));
    reply_put(entry, "days_left", reply_number(number_floor(ends - now, DAY_MS) / DAY_MS));
    if (ends < now)
        note(&fates[EXPIRED], path, ends);
    else if (begins > now)
        note(&fates[EARLY], path, begins);
    else if (ends - now < WARNING_MS)
        note(&fates[ends - now < CRITICAL_MS ? EXPIRES_NOW : EXPIRES_SOON], path, ends);
}

static void check_file(json_object *reply, const char *path, int64_t now, struct fate *fates)
{
    gnutls_datum_t text = {0};
    gnutls_x509_crt_t *list = NULL;
    unsigned count = 0;

    /* Keys lie among them, which hold no certificate and which few may read. */
    if (gnutls_load_file(path, &text) < 0) {
        if (strstr(strrchr(path, '/'), "key") == NULL)
            problems_remedy(problems_add(reply, SEVERITY_OK, "certificate", NULL, NULL,
                                         "%s cannot be read, and was not checked", path),
                            "Run the check as a user who can read it.");
        return;
    }

    const int result = gnutls_x509_crt_list_import2(&list, &count, &text, GNUTLS_X509_FMT_PEM, 0);
    if (result < 0 && memmem(text.data, text.size, "PRIVATE KEY-----", 16) == NULL &&
        memmem(text.data, text.size, "X509 CRL-----", 13) == NULL)
        problems_remedy(problems_add(reply, SEVERITY_WARNING, "certificate", NULL, NULL,
                                     "%s is no certificate: %s", path, gnutls_strerror(result)),
                        "Replace or remove the file.");
    for (unsigned i = 0; result >= 0 && i < count; i++) {
        check_one(reply, path, list[i], now, fates);
        gnutls_x509_crt_deinit(list[i]);
    }
    gnutls_free(list);
    gnutls_free(text.data);
}

static void report(json_object *reply, const struct fate *fate)
{
    char time[TIME_TEXT_SIZE];
    char *others = fate->count > 1 ? memory_printf(", the first of %zu", fate->count) : NULL;

    time_format_utc(time, fate->at);
    problems_remedy(problems_add(reply, fate->severity, "certificate", NULL, NULL,
                                 "the certificate %s %s %s%s", fate->example, fate->verb, time,
                                 text_or_empty(others)),
                    RENEWAL);
    free(others);
}

/* The copies of ca.pem in each machine's folder are left out. */
static void find_files(const char *folder, glob_t *found)
{
    static const char *const patterns[] = {"*.pem", "*/*/centre.pem", "*/*/node.pem"};
    char *escaped = memory_zeroed(2 * strlen(folder) + 1, 1);

    for (char *next = escaped; *folder != '\0'; *next++ = *folder++) {
        if (strchr("*?[\\", *folder) != NULL)
            *next++ = '\\';
    }
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        char *pattern = memory_printf("%s/%s", escaped, patterns[i]);

        glob(pattern, i > 0 ? GLOB_APPEND : 0, NULL, found);
        free(pattern);
    }
    free(escaped);
}

void certificates_check(json_object *reply, const char *folder, int64_t now)
{
    struct fate fates[FATE_COUNT] = {
        [EXPIRED] = {.severity = SEVERITY_CRITICAL, .verb = "expired at"},
        [EXPIRES_NOW] = {.severity = SEVERITY_CRITICAL, .verb = "expires at"},
        [EXPIRES_SOON] = {.severity = SEVERITY_WARNING, .verb = "expires at"},
        [EARLY] = {.severity = SEVERITY_CRITICAL, .verb = "is not valid until"},
    };
    glob_t found = {0};

    if (access(folder, R_OK | X_OK) != 0 && errno != ENOENT)
        problems_remedy(problems_add(reply, SEVERITY_OK, "certificate", NULL, NULL,
                                     "the certificates in %s were not checked: %s", folder,
                                     strerror(errno)),
                        "Run the check as a user who can read them.");
    reply_put(reply, "certificates", reply_array());
    find_files(folder, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_file(reply, found.gl_pathv[i], now, fates);
    globfree(&found);
    for (struct fate *fate = fates; fate < fates + FATE_COUNT; fate++) {
        if (fate->count > 0)
            report(reply, fate);
        free(fate->example);
    }
}
