#include "collector/daemon/daemon.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "collector/daemon/control/control.h"
#include "collector/daemon/daemon_output.h"
#include "collector/sampler/sampler.h"
#include "collector/sampler/schedule.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"

struct daemon {
    const struct daemon_options *options;
    struct config *config; /* lent to the sampler and the control socket */
    struct loop *loop;
    struct daemon_output *output;
    struct control *control;
    struct sampler *sampler;
    struct schedule schedule;
    struct loop_watch clock;
    struct loop_watch signals;
    int64_t samples_written;
    bool timer_is_disarmed; /* an epoch ended while a sample was under way */
    bool sampling;
    bool last_sample;

    /* What has been asked for, and waits while a sample is under way. */
    bool wants_sample;
    bool wants_reload;
    bool wants_stop;
    struct loop_timer resume;
};

static struct moment read_clocks(void)
{
    struct timespec boot;

    clock_gettime(CLOCK_BOOTTIME, &boot);
    return (struct moment){.wall_ms = clock_wall_ms(),
                           .boot_ms = boot.tv_sec * SECOND_MS + boot.tv_nsec / 1000000};
}

/* The timer also fires when the wall clock is set. Setting it clears it, so it is never read. */
static void arm_timer(struct daemon *daemon, int64_t epoch_ms, struct moment now)
{
    daemon->timer_is_disarmed = false;
    do {
        schedule_plan(&daemon->schedule, epoch_ms, now);

        const int64_t due = daemon->schedule.due_ms;
        const struct itimerspec when = {.it_value = {due / SECOND_MS, due % SECOND_MS * 1000000}};
        timerfd_settime(daemon->clock.fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &when, NULL);
        now = read_clocks();
        /* A step back just before the timer was set would go unnoticed until it was made up. */
    } while (daemon->schedule.due_ms - now.wall_ms > 2 * epoch_ms);
}

static void begin_sample(struct daemon *daemon)
{
    const struct moment now = read_clocks();
    const struct interval interval = schedule_take(&daemon->schedule, now);

    if (daemon->timer_is_disarmed || now.wall_ms >= daemon->schedule.due_ms)
        arm_timer(daemon, daemon->schedule.epoch_ms, now);
    daemon->sampling = true;
    daemon->wants_sample = false;
    daemon->last_sample = daemon->wants_stop;
    sampler_take(daemon->sampler, interval.at, interval.span);
}

static void reload(struct daemon *daemon)
{
    struct config config;
    struct error error;

    daemon->wants_reload = false;
    if (!daemon_options_load_config(daemon->options, &config, &error) ||
        !daemon_output_configure(daemon->output, &config, &error)) {
        log_say("keeping the old config: %s", error.message);
        return;
    }
    *daemon->config = config;
    sampler_configure(daemon->sampler, daemon->config);
    control_configure(daemon->control, daemon->config);
    if (config.epoch_ms != daemon->schedule.epoch_ms)
        arm_timer(daemon, config.epoch_ms, read_clocks());
    log_say("reloaded the config");
}

static void run_pending(void *context)
{
    struct daemon *daemon = context;

    if (daemon->sampling)
        return;
    if (daemon->wants_reload)
        reload(daemon);
    if (daemon->wants_sample || daemon->wants_stop)
        begin_sample(daemon);
}

static void on_record(void *context, struct record *record)
{
    const struct daemon *daemon = context;

    daemon_output_put(daemon->output, record);
}

static void on_sample_request(void *context)
{
    struct daemon *daemon = context;

    daemon->wants_sample = true;
    loop_start_timer(daemon->loop, &daemon->resume, 0);
}

static void write_sample(struct daemon *daemon, struct sample *sample)
{
    record_set_text(&sample->node, NODE_MACHINE, daemon_output_machine(daemon->output));
    record_set(&sample->node, NODE_EPOCH, daemon->schedule.epoch_ms);
    record_set(&sample->node, NODE_LINES_DROPPED, daemon_output_dropped(daemon->output));
    sample_put(sample, &sample->node);
    for (size_t i = 0; i < sample->sockets.count; i++)
        sample_put(sample, &sample->sockets.items[i]);
    for (size_t i = 0; i < sample->jobs.count; i++)
        sample_put_job(sample, sample->jobs.items[i]);
    control_sample(daemon->control, sample->at, sample->span);
    daemon_output_end_epoch(daemon->output);
    if (++daemon->samples_written == daemon->options->count || daemon->last_sample)
        loop_stop(daemon->loop);
}

static void on_sample(void *context, struct sample *sample)
{
    struct daemon *daemon = context;

    if (sample->span != ABSENT)
        write_sample(daemon, sample);
    daemon->sampling = false;
    if (daemon->wants_sample || daemon->wants_reload || daemon->wants_stop)
        loop_start_timer(daemon->loop, &daemon->resume, 0);
}

static void on_clock(void *context, uint32_t events)
{
    struct daemon *daemon = context;
    const struct moment now = read_clocks();

    (void)events;
    if (now.wall_ms < daemon->schedule.due_ms) {
        arm_timer(daemon, daemon->schedule.epoch_ms, now);
        return;
    }
    daemon->timer_is_disarmed = daemon->sampling;
    if (daemon->timer_is_disarmed)
        timerfd_settime(daemon->clock.fd, 0, &(struct itimerspec){0}, NULL);
    daemon->wants_sample = true;
    run_pending(daemon);
}

static void on_signal(void *context, uint32_t events)
{
    struct daemon *daemon = context;

    (void)events;
    daemon->wants_stop = signals_stop_requested();
    daemon->wants_reload |= signals_take(SIGHUP);
    daemon->wants_sample |= signals_take(SIGUSR1);
    run_pending(daemon);
}

static bool watch_clock_and_signals(struct daemon *daemon, struct error *error)
{
    if (!signals_block(SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGUSR1), error))
        return false;
    daemon->signals.fd = signals_fd();
    daemon->clock.fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
    return (daemon->clock.fd >= 0 && loop_add(daemon->loop, &daemon->signals, EPOLLIN) &&
            loop_add(daemon->loop, &daemon->clock, EPOLLIN)) ||
           error_set(error, "cannot watch the clock and signals: %s", strerror(errno));
}

static bool collect(struct daemon *daemon, const struct config *config, struct error *error)
{
    const struct sampler_client client = {.put = on_record,
                                          .done = on_sample,
                                          .ask_for_sample = on_sample_request,
                                          .context = daemon};

    daemon->output = daemon_output_open(daemon->loop, config, error);
    if (daemon->output == NULL)
        return false;
    daemon->sampler = sampler_open(daemon->loop, sources, daemon->options->root, client);
    sampler_configure(daemon->sampler, config);
    daemon->control =
        control_open(daemon->loop, daemon->output, config, sampler_sample(daemon->sampler));

    const struct moment start = read_clocks();
    daemon->schedule.read_boot_ms = start.boot_ms;
    arm_timer(daemon, config->epoch_ms, start);
    daemon->sampling = true;
    sampler_take(daemon->sampler, start.wall_ms, ABSENT);
    loop_run(daemon->loop);

    control_close(daemon->control);
    sampler_close(daemon->sampler);
    /* A service that is told to stop has not failed, even if its output is away. */
    return daemon_output_close(daemon->output) || daemon->last_sample ||
           error_set(error, "not every sample reached the output");
}

bool daemon_run(const struct daemon_options *options, struct config *config, struct error *error)
{
    struct daemon daemon = {
        .options = options,
        .config = config,
        .loop = loop_open(error),
        .clock = {.fd = -1, .ready = on_clock, .context = &daemon},
        .signals = {.ready = on_signal, .context = &daemon},
        .resume = {.expired = run_pending, .context = &daemon},
    };

    if (daemon.loop == NULL)
        return false;

    const bool done = watch_clock_and_signals(&daemon, error) && collect(&daemon, config, error);
    if (daemon.clock.fd >= 0)
        close(daemon.clock.fd);
    loop_close(daemon.loop);
    return done;
}
