#include "query/cli/stop.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"

static atomic_bool is_asked;
static int descriptor = -1;

static void on_signal(int number)
{
    const int saved = errno;
    const uint64_t one = 1;

    (void)number;
    is_asked = true;
    if (write(descriptor, &one, sizeof one) < 0)
        errno = saved;
}

void stop_listen(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

bool stop_is_asked(void)
{
    return is_asked;
}

int stop_descriptor(void)
{
    return descriptor;
}

bool stop_sleep(int64_t ms)
{
    const int64_t until = ms < 0 ? INT64_MAX : clock_steady_ms() + ms;

    for (int64_t left; !is_asked && (left = until - clock_steady_ms()) > 0;)
        poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1,
             (int)number_min(left, INT_MAX));
    return !is_asked;
}
