/*
 * slurmctld runs "MailProg -s SUBJECT RECIPIENT" in one of 64 threads, reads its output to the end,
 * and then kills its process group. So the waiting is done in a session of its own.
 */
#include "query/notify/mail_prog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include "lib/base/captured_child.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/options.h"
#include "lib/base/signals.h"
#include "lib/base/text.h"
#include "query/notify/delivery.h"
#include "query/notify/ended_job.h"
#include "query/notify/job_report.h"
#include "query/notify/message.h"

#define MOST_WAITING 256

enum { SUBJECT, CONFIG, FOREGROUND, DRY_RUN, SHOW_HELP, SHOW_VERSION, OPTION_COUNT };

static const struct option_spec options[OPTION_COUNT] = {
    {OPTION("subject", "TEXT", "the subject; only recipients may follow it"), .letter = 's'},
    {OPTION("config", "FILE", "the config; else GRIDLOG_CONFIG"), .letter = 'c'},
    {OPTION("foreground", NULL, "return only when the mail is sent, and try only once")},
    {OPTION("dry-run", NULL, "print the mail, and do not send it")},
    {OPTION_HELP("print this help")},
    {OPTION_VERSION("print the version")},
};

static const struct program program = {
    "gridlog-mail",
    PACKAGE_VERSION,
    .usage = "Usage: gridlog-mail [OPTION...] -s SUBJECT RECIPIENT...\n"
             "Slurm's MailProg: adds a job's report to the mail at its end.\n",
    .options = options,
    .option_count = OPTION_COUNT,
    .operands = OPERANDS_COMMAND};

struct job_mail {
    struct config config;
    const char *subject;
    request_words to;
    bool is_detached;
};

static void complain(const struct job_mail *mail, const char *what, const struct error *error)
{
    const char *job = getenv("SLURM_JOB_ID");
    char *text = memory_printf("%s%s%s%s: %s", job != NULL ? "job " : "", text_or_empty(job),
                               job != NULL ? ": " : "", what, error->message);

    if (mail->is_detached)
        syslog(LOG_MAIL | LOG_WARNING, "%s", text);
    else
        log_say("%s", text);
    free(text);
}

/* A name in the abstract namespace needs no folder, and is let go of however its holder ends. */
static bool take_waiting_place(void)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    for (int place = 0; fd >= 0 && place < MOST_WAITING; place++) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};

        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "gridlog-mail.%u.%d", geteuid(),
                 place);
        if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
            return true;
    }
    return false;
}

/* The parent ends only when the child has left its process group, and its output. */
static bool detach(void)
{
    int ends[2];
    char byte;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;

    const pid_t pid = fork();
    if (pid > 0) {
        close(ends[1]);
        _exit(TEMP_FAILURE_RETRY(read(ends[0], &byte, 1)) != 0);
    }
    if (pid == 0) {
        setsid();
        dup2(STDIN_FILENO, STDOUT_FILENO);
        dup2(STDIN_FILENO, STDERR_FILENO);
    }
    close(ends[0]);
    close(ends[1]);
    return pid == 0;
}

static int write_in_child(const void *context)
{
    const struct job_mail *mail = context;
    struct error error;
    json_object *reply = ended_job_read(&mail->config, mail->subject, &error);

    if (reply == NULL) {
        fputs(error.message, stderr);
        return EXIT_FAILURE;
    }

    struct document *body = document_open();
    job_report_add(body, &mail->config, reply);
    fputs(message_write(&mail->config.notify, &mail->to, mail->subject, body), stdout);
    return fflush(stdout) != 0;
}

/* In a child, so that no hang or crash of a store or a server can lose the mail. */
static char *write_with_report(const struct job_mail *mail)
{
    const struct notify_config *config = &mail->config.notify;
    const int64_t timeout_ms = config->report_wait_ms + config->timeout_ms;
    struct captured_child child;
    struct error error = {"gridlog-mail was asked to stop", ERROR_FAILED};
    char *message = NULL;
    size_t size = 0;

    if (!captured_child_start(&child, write_in_child, mail, timeout_ms, &error) ||
        !captured_child_wait(&child, 2 * timeout_ms) || !captured_child_succeeded(&child, &error) ||
        getdelim(&message, &size, '\0', child.output) <= 0) {
        complain(mail, "the mail goes without a report", &error);
        free(message);
        message = NULL;
    }
    captured_child_close(&child);
    return message;
}

/* Slurm never calls again, so a detached process tries again itself. */
static bool send_mail(const struct job_mail *mail, const char *message)
{
    static const int64_t pauses_ms[] = {5 * SECOND_MS, MINUTE_MS, 5 * MINUTE_MS, 15 * MINUTE_MS};
    struct error error;

    for (size_t i = 0; !delivery_send_mail(&mail->config.notify, &mail->to, message, &error); i++) {
        const bool is_last =
            !mail->is_detached || i == COUNT_OF(pauses_ms) || signals_stop_requested();

        complain(mail, is_last ? "the mail was not sent" : "the mail will be tried again", &error);
        if (is_last)
            return false;
        signals_sleep(pauses_ms[i]);
    }
    return true;
}

/* A job's owner chooses the recipient, which therefore must never be read as an option. */
static void read_arguments(struct job_mail *mail, int argc, char **argv, const char **given)
{
    struct error error;
    int end = 1;

    while (end < argc && strcmp(argv[end], "-s") != 0 && strcmp(argv[end], "--subject") != 0)
        end++;
    end = (int)number_min(end + 2, argc);
    options_parse(&program, end, argv, given);
    mail->subject = given[SUBJECT];
    if (mail->subject == NULL || end == argc)
        options_usage_error(&program, "it needs -s SUBJECT, and then a recipient");
    for (int i = end; i < argc; i++) {
        if (!message_read_addresses(argv[i], &mail->to, &error))
            complain(mail, "a recipient is left out", &error);
    }
}

static bool run(struct job_mail *mail, const char *const *given)
{
    const bool stays = given[FOREGROUND] != NULL || given[DRY_RUN] != NULL;
    struct error error;

    /* Whatever the config's faults, the keys that could be read serve for Slurm's own mail. */
    const bool is_configured = config_read(&mail->config, given[CONFIG], &error);
    if (!is_configured)
        complain(mail, "the mail goes without a report", &error);
    config_warn(&mail->config);
    if (freopen("/dev/null", "r+", stdin) != NULL && !stays)
        mail->is_detached = take_waiting_place() && detach();
    if (!signals_block(SIGNAL_BIT(SIGCHLD), &error)) {
        complain(mail, "the mail was not sent", &error);
        return false;
    }

    const bool wants_report = is_configured && ended_job_is_subject();
    if (wants_report && !stays && !mail->is_detached) {
        error_set(&error, "%d others are waiting", MOST_WAITING);
        complain(mail, "the mail goes without a report", &error);
    }

    char *message = wants_report && (stays || mail->is_detached) ? write_with_report(mail) : NULL;
    if (message == NULL)
        message = message_write(&mail->config.notify, &mail->to, mail->subject, NULL);

    const bool is_sent =
        given[DRY_RUN] != NULL ? fputs(message, stdout) >= 0 : send_mail(mail, message);
    free(message);
    return is_sent;
}

int mail_prog_main(int argc, char **argv)
{
    const char *given[OPTION_COUNT];
    struct job_mail mail = {0};

    read_arguments(&mail, argc, argv, given);

    const bool is_sent = mail.to.count > 0 && run(&mail, given);
    request_free_words(&mail.to);
    return is_sent ? EXIT_SUCCESS : EXIT_FAILURE;
}
