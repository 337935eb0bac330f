/* Checks the TLS certificates in a folder for expiry. */
#include <errno.h>
#include <glob.h>
#include <gnutls/x509.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/analysis/health/check.h"
#include "lib/base/times.h"

#define WARNING_MS (30 * DAY_MS)
#define CRITICAL_MS (7 * DAY_MS)
#define RENEWAL "Renew it with gridlog-certs, and restart a centre's rsyslog. Else no line passes."

/* Certificates with the same fault make one problem, since a site can have one for each node. */
struct fault_group {
    enum severity severity;
    const char *verb;
    size_t count;
    int64_t at;          /* the earliest */
    const char *example; /* its path */
};

enum { EXPIRED, EXPIRES_NOW, EXPIRES_SOON, EARLY, FAULT_COUNT };

static void note(struct fault_group *group, const char *path, int64_t at)
{
    if (group->count++ == 0 || at < group->at) {
        group->example = path;
        group->at = at;
    }
}

static void check_one(struct health_report *health, const char *path, gnutls_x509_crt_t certificate,
                      struct fault_group *groups)
{
    const int64_t begins = gnutls_x509_crt_get_activation_time(certificate) * SECOND_MS;
    const int64_t ends = gnutls_x509_crt_get_expiration_time(certificate) * SECOND_MS;
    const int64_t now = health->now;

    VECTOR_PUSH(&health->certificates,
                (struct health_certificate){path, ends, number_floor(ends - now, DAY_MS) / DAY_MS});
    if (ends < now)
        note(&groups[EXPIRED], path, ends);
    else if (begins > now)
        note(&groups[EARLY], path, begins);
    else if (ends - now < WARNING_MS)
        note(&groups[ends - now < CRITICAL_MS ? EXPIRES_NOW : EXPIRES_SOON], path, ends);
}

static void check_file(struct health_report *health, const char *path, struct fault_group *groups)
{
    gnutls_datum_t text = {0};
    gnutls_x509_crt_t *list = NULL;
    unsigned count = 0;

    /* Private keys are in the same folder, and being unable to read one is normal. */
    if (gnutls_load_file(path, &text) < 0) {
        if (strstr(strrchr(path, '/'), "key") == NULL)
            health_add(health, SEVERITY_OK, "certificate",
                       health_text(health, "%s cannot be read, and was not checked", path),
                       "Run the check as a user who can read it.");
        return;
    }

    const int result = gnutls_x509_crt_list_import2(&list, &count, &text, GNUTLS_X509_FMT_PEM, 0);
    if (result < 0 && memmem(text.data, text.size, "PRIVATE KEY-----", 16) == NULL &&
        memmem(text.data, text.size, "X509 CRL-----", 13) == NULL)
        health_add(health, SEVERITY_WARNING, "certificate",
                   health_text(health, "%s is no certificate: %s", path, gnutls_strerror(result)),
                   "Replace or remove the file.");
    for (unsigned i = 0; result >= 0 && i < count; i++) {
        check_one(health, path, list[i], groups);
        gnutls_x509_crt_deinit(list[i]);
    }
    gnutls_free(list);
    gnutls_free(text.data);
}

static void report(struct health_report *health, const struct fault_group *group)
{
    char time[TIME_TEXT_SIZE];
    const char *others =
        group->count > 1 ? health_text(health, ", the first of %zu", group->count) : "";

    time_format_utc(time, group->at);
    health_add(health, group->severity, "certificate",
               health_text(health, "the certificate %s %s %s%s", group->example, group->verb, time,
                           others),
               RENEWAL);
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

void certificates_check(struct health_report *health, const char *folder)
{
    struct fault_group groups[FAULT_COUNT] = {
        [EXPIRED] = {.severity = SEVERITY_CRITICAL, .verb = "expired at"},
        [EXPIRES_NOW] = {.severity = SEVERITY_CRITICAL, .verb = "expires at"},
        [EXPIRES_SOON] = {.severity = SEVERITY_WARNING, .verb = "expires at"},
        [EARLY] = {.severity = SEVERITY_CRITICAL, .verb = "is not valid until"},
    };
    glob_t found = {0};

    if (access(folder, R_OK | X_OK) != 0 && errno != ENOENT)
        health_add(health, SEVERITY_OK, "certificate",
                   health_text(health, "the certificates in %s were not checked: %s", folder,
                               strerror(errno)),
                   "Run the check as a user who can read them.");
    find_files(folder, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_file(health, health_text(health, "%s", found.gl_pathv[i]), groups);
    globfree(&found);
    for (struct fault_group *group = groups; group < groups + FAULT_COUNT; group++) {
        if (group->count > 0)
            report(health, group);
    }
}
