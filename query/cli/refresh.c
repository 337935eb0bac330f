#include "query/cli/refresh.h"

#include <stdio.h>
#include <unistd.h>

#include "query/cli/format.h"

#define WATCH_MS (2 * SECOND_MS)
#define WAIT_POLL_MS 250

static void clear_screen(const struct invocation *invocation)
{
    if (invocation->format == FORMAT_TABLE && format_can_draw())
        fputs("\033[H\033[J", stdout);
}

json_object *refresh_run(struct invocation *invocation, const struct api_read *read,
                         refresh_test *is_last, struct error *error)
{
    const bool watches = request_text(&invocation->request, "watch") != NULL;
    const int64_t began = clock_steady_ms();
    int64_t timeout = watches || is_last != NULL ? NEVER : 0;

    if (timeout != 0 && !request_duration(&invocation->request, "timeout", &timeout, error))
        return NULL;
    for (;;) {
        const int64_t asked = clock_steady_ms();
        json_object *reply = command_read(invocation, read, error);

        if (reply == NULL)
            return NULL;
        if (watches)
            clear_screen(invocation);
        if (is_last != NULL ? is_last(&invocation->request, reply, asked - began, timeout)
                            : asked - began >= timeout)
            return reply;
        if (watches)
            command_print(invocation, reply);
        json_object_put(reply);
        if (fflush(stdout) != 0) {
            error_set(error, "cannot write to standard output");
            return NULL;
        }

        /* On a large grid, waiting takes at most a tenth of a core. */
        const int64_t now = clock_steady_ms();
        const int64_t pause = number_max(watches ? WATCH_MS : WAIT_POLL_MS, 9 * (now - asked));
        usleep((useconds_t)number_max(number_min(pause, timeout - (now - began)), 0) * 1000);
    }
}
