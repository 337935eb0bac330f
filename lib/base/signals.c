#include "lib/base/signals.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"

#define STOP_SIGNALS (SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGHUP))

static atomic_uint received;
static unsigned stop_signals = STOP_SIGNALS;
static bool are_blocked;
static int descriptor = -1; /* a signalfd if they are blocked, else an eventfd */

bool signals_block(unsigned events, struct error *error)
{
    sigset_t blocked;

    sigemptyset(&blocked);
    for (int number = 1; number <= SIGSYS; number++) {
        if ((STOP_SIGNALS | events) & SIGNAL_BIT(number))
            sigaddset(&blocked, number);
    }
    /* Where SIGCHLD is ignored, children leave no exit status. */
    if (events & SIGNAL_BIT(SIGCHLD))
        signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    stop_signals &= ~events;
    are_blocked = true;
    descriptor = signalfd(-1, &blocked, SFD_NONBLOCK | SFD_CLOEXEC);
    return descriptor >= 0 || error_set(error, "cannot watch for signals: %s", strerror(errno));
}

static void on_signal(int number)
{
    const int saved = errno;
    const uint64_t one = 1;

    received |= SIGNAL_BIT(number);
    if (write(descriptor, &one, sizeof one) < 0)
        errno = saved;
}

void signals_catch(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int signals_fd(void)
{
    return descriptor;
}

static void collect(void)
{
    struct signalfd_siginfo info;

    while (are_blocked && read(descriptor, &info, sizeof info) == sizeof info)
        received |= SIGNAL_BIT(info.ssi_signo);
}

bool signals_stop_requested(void)
{
    collect();
    return (received & stop_signals) != 0;
}

bool signals_take(int number)
{
    return (atomic_fetch_and(&received, ~SIGNAL_BIT(number)) & SIGNAL_BIT(number)) != 0;
}

void signals_wait(int64_t ms)
{
    const int timeout_ms = (int)number_min(number_max(ms, 0), INT_MAX);

    if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, timeout_ms) > 0)
        collect();
}

bool signals_sleep(int64_t ms)
{
    const int64_t until = clock_steady_ms() + ms;

    for (int64_t left; !signals_stop_requested() && (left = until - clock_steady_ms()) > 0;)
        signals_wait(left);
    return !signals_stop_requested();
}
