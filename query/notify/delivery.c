#include "query/notify/delivery.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/captured_child.h"
#include "lib/base/log.h"
#include "query/notify/message.h"

#define CANNOT_RUN 127

struct call {
    char **arguments;
    const char *input;
};

/* The input is a whole file before the program starts, so no crash can leave it half a message. */
static int run_in_child(const void *context)
{
    const struct call *call = context;
    const int fd = memfd_create("input", 0);
    const ssize_t length = (ssize_t)strlen(call->input);

    if (fd >= 0 && pwrite(fd, call->input, (size_t)length, 0) == length &&
        dup2(fd, STDIN_FILENO) >= 0) {
        closefrom(STDERR_FILENO + 1);
        execvp(call->arguments[0], call->arguments);
    }
    fprintf(stderr, "cannot run it: %s\n", strerror(errno));
    return CANNOT_RUN;
}

static void log_first_line(const char *program, FILE *output)
{
    char line[512];

    if (fgets(line, sizeof line, output) != NULL)
        log_say("%s: %.*s", program, (int)strcspn(line, "\n"), line);
}

/* It frees the words. A request to stop does not cut it short, which would repeat the message. */
static bool run(request_words *words, const char *input, int64_t timeout_ms, struct error *error)
{
    struct captured_child child;

    VECTOR_PUSH(words, NULL);

    bool is_done = captured_child_start(&child, run_in_child, &(struct call){words->items, input},
                                        timeout_ms, error);
    while (is_done && !captured_child_wait(&child, timeout_ms))
        poll(NULL, 0, 10);
    is_done = is_done && captured_child_succeeded(&child, error);
    if (is_done) {
        log_first_line(words->items[0], child.output);
    } else {
        error_wrap(error, "%s", words->items[0]);
        error->code = child.is_late ? ERROR_BUSY : ERROR_FAILED;
    }
    captured_child_close(&child);
    request_free_words(words);
    return is_done;
}

bool delivery_send_mail(const struct notify_config *config, const request_words *to,
                        const char *message, struct error *error)
{
    request_words words = {0}, from = {0};

    request_split(config->sendmail, " \t", &words);
    VECTOR_PUSH(&words, memory_copy_text("-oi"));
    if (message_read_addresses(config->from, &from, error) && from.count == 1) {
        VECTOR_PUSH(&words, memory_copy_text("-f"));
        VECTOR_PUSH(&words, memory_copy_text(from.items[0]));
    }
    request_free_words(&from);
    VECTOR_PUSH(&words, memory_copy_text("--"));
    for (size_t i = 0; i < to->count; i++)
        VECTOR_PUSH(&words, memory_copy_text(to->items[i]));
    return run(&words, message, config->timeout_ms, error);
}

bool delivery_send_event(const struct notify_config *config, const char *json, struct error *error)
{
    request_words words = {0};

    request_split(config->command, " \t", &words);
    return run(&words, json, config->timeout_ms, error);
}
