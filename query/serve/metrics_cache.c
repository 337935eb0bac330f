/*
 * Keeps the costly sections of /metrics in files of the server's folder. A process of its own makes
 * each anew, so that no scrape waits long, and so rarely that it takes a small part of one CPU.
 * A file begins with the line "SERVER MADE COST", with the time by the steady clock.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/subprocess.h"
#include "query/serve/metrics.h"

/* A section rests for this many times as long as it took. */
#define REST_FACTOR 30

/* A copy is served for this many of its periods, and for a minute in any case. */
#define PERIODS_SERVED 3

#define MOST_WAIT_MS (3 * SECOND_MS)
#define MOST_READING_S 600

struct copy {
    FILE *file; /* after its first line; NULL if this server has made none */
    int64_t age_ms;
    int64_t period_ms;
};

static char *path_of(const struct request *request, const struct cached_section *section,
                     const char *suffix)
{
    return memory_printf("%s/metrics.%s%s", request->centre->serve.keys, section->name, suffix);
}

/* `server` is the id of the process that starts the workers. */
static struct copy open_copy(const struct request *request, const struct cached_section *section,
                             pid_t server)
{
    char *path = path_of(request, section, "");
    FILE *file = fopen(path, "re");
    char line[3 * NUMBER_TEXT_SIZE];
    char *rest = file != NULL ? fgets(line, sizeof line, file) : NULL;
    int64_t numbers[3];
    size_t count = 0;

    free(path);
    while (rest != NULL && count < 3 && number_parse(strsep(&rest, " \n"), 0, &numbers[count]))
        count++;
    if (count == 3 && numbers[0] == server && numbers[1] <= clock_steady_ms())
        return (struct copy){file, clock_steady_ms() - numbers[1],
                             number_max(section->period_ms, REST_FACTOR * numbers[2])};
    if (file != NULL)
        fclose(file);
    return (struct copy){0};
}

static bool is_due(const struct request *request, const struct cached_section *section,
                   pid_t server)
{
    const struct copy copy = open_copy(request, section, server);

    if (copy.file != NULL)
        fclose(copy.file);
    return copy.age_ms >= copy.period_ms;
}

static bool make_copy(const struct request *request, const struct cached_section *section,
                      pid_t server, struct error *error)
{
    const int64_t began = clock_steady_ms();
    char *path = path_of(request, section, ""), *draft = path_of(request, section, ".new");
    char *text;
    size_t length;
    FILE *out = memory_check(open_memstream(&text, &length));

    if (!metrics_write_section(section->write, *request, out, error) || fclose(out) != 0)
        return false;
    out = fopen(draft, "we");
    return (out != NULL &&
            fprintf(out, "%d %" PRId64 " %" PRId64 "\n%s", server, began, clock_steady_ms() - began,
                    text) > 0 &&
            fclose(out) == 0 && rename(draft, path) == 0) ||
           error_set(error, "cannot write %s", path);
}

/* It outlives the worker, whose channel it must not keep open. */
static _Noreturn void renew(const struct request *request, const struct cached_section *section,
                            pid_t server)
{
    struct error error;

    closefrom(STDERR_FILENO + 1);
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    alarm(MOST_READING_S);

    const int lock = open(path_of(request, section, ".lock"), O_WRONLY | O_CREAT, 0600);
    if ((lock < 0 || flock(lock, LOCK_EX | LOCK_NB) == 0) && is_due(request, section, server) &&
        !make_copy(request, section, server, &error))
        log_say("/metrics lacks its section '%s': %s", section->name, error.message);
    _exit(EXIT_SUCCESS);
}

static void put_copy(struct copy copy, FILE *out)
{
    char block[4096];

    if (copy.file == NULL)
        return;
    if (copy.age_ms <= number_max(PERIODS_SERVED * copy.period_ms, MINUTE_MS)) {
        for (size_t length; (length = fread(block, 1, sizeof block, copy.file)) > 0;)
            fwrite(block, 1, length, out);
    }
    fclose(copy.file);
}

void metrics_cache_write(const struct cached_section *sections, size_t count,
                         const struct request *request, FILE *out)
{
    const pid_t server = getppid();

    for (size_t i = 0; i < count; i++) {
        if (is_due(request, &sections[i], server) && subprocess_fork(0) == 0)
            renew(request, &sections[i], server);
    }
    subprocess_reap(-1, MOST_WAIT_MS);
    for (size_t i = 0; i < count; i++)
        put_copy(open_copy(request, &sections[i], server), out);
}
