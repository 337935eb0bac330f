#include "collector/slurm/poller/poller.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "collector/slurm/poller/accounting.h"
#include "collector/slurm/poller/controller.h"
#include "collector/slurm/poller/poller_output.h"
#include "collector/slurm/poller/state_file.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"

/* A job that was completing when the last run stopped has an end time from before that. */
#define RESTART_OVERLAP_MS (5 * MINUTE_MS)

struct poller {
    const struct config *config;
    const char *state_path; /* NULL: none is kept */
    struct poller_output *output;
    struct accounting *accounting;
    struct state_file state;

    struct snapshot now;
    struct snapshot before;
    bool has_before;
    int64_t asked_ms; /* when `before` was asked for */
    int64_t full_poll_due_ms;
    bool has_failed; /* since the last answer */

    struct log_pause no_answer_log;
    struct log_pause save_log;
    bool warned_partial;
    bool warned_slow;
};

static void emit(void *context, struct record *record)
{
    struct poller *poller = context;

    poller_output_put(poller->output, record, poller->now.info.at);
}

static bool uses_sacct(const struct poller *poller)
{
    return poller->now.info.has_accounting && strcasecmp(poller->config->sacct, "off") != 0;
}

static void on_missed_end(void *context, const struct missed_end *missed)
{
    struct poller *poller = context;

    if (uses_sacct(poller))
        accounting_add_missed_end(poller->accounting, missed, poller->before.info.at);
}

/* Only accounting keeps the steps that have ended. With one CPU, no step can be wider. */
static void on_end(void *context, const struct record *attempt)
{
    struct poller *poller = context;

    if (uses_sacct(poller) && record_get(attempt, ATTEMPT_CPUS) > 1)
        accounting_add_steps(poller->accounting, attempt);
}

static void warn_once(struct poller *poller)
{
    const struct poll_info *info = &poller->now.info;

    if (!info->is_complete && !poller->warned_partial) {
        log_say("PrivateData may hide jobs or nodes from this user, so the counts can be too low "
                "and no census is taken; run gridlog-slurm as root or as SlurmUser");
        poller->warned_partial = true;
    }
    if (info->min_job_age_ms != 0 && info->min_job_age_ms < 2 * poller->config->period_ms &&
        !poller->warned_slow) {
        log_say("slurmctld forgets a job after %lld s, so ends can be missed; shorten the period "
                "or raise MinJobAge",
                (long long)(info->min_job_age_ms / SECOND_MS));
        poller->warned_slow = true;
    }
}

/* The larger of two clocks: the steady one stops during a suspend, and the wall clock can step. */
static int64_t time_since_last_poll(const struct poller *poller)
{
    return number_max(clock_steady_ms() - poller->asked_ms,
                      llabs(poller->now.info.at - poller->before.info.at));
}

/* slurmctld keeps whole seconds, so it can forget a job up to one second early. */
static bool may_have_forgotten(const struct poller *poller)
{
    const int64_t age_before = poller->before.info.min_job_age_ms;
    const int64_t age_now = poller->now.info.min_job_age_ms;
    const int64_t elapsed = time_since_last_poll(poller) + SECOND_MS;

    return (age_before != 0 && elapsed >= age_before) || (age_now != 0 && elapsed >= age_now);
}

static bool follows_pause(const struct poller *poller)
{
    return poller->has_failed || poller->now.info.booted_at != poller->before.info.booted_at ||
           poller->now.info.is_complete != poller->before.info.is_complete ||
           time_since_last_poll(poller) > record_heartbeat_timeout(poller->config->period_ms);
}

static void note_gap(struct poller *poller)
{
    const int64_t at = poller->now.info.at;

    if (poller->has_before)
        accounting_add_gap(poller->accounting, poller->before.info.at, at);
    else if (poller->state.accounted != ABSENT)
        accounting_add_gap(poller->accounting, poller->state.accounted - RESTART_OVERLAP_MS, at);
}

/* Returns whether every job and node was stated. */
static bool report_changes(struct poller *poller)
{
    const bool follows_gap = !poller->has_before || may_have_forgotten(poller);
    const struct changes changes = {
        .before = poller->has_before ? &poller->before : NULL,
        .now = &poller->now,
        .restates_all =
            follows_gap || follows_pause(poller) || clock_steady_ms() >= poller->full_poll_due_ms,
        .is_continuous = !follows_gap && poller->now.info.is_complete,
        .emit = emit,
        .on_missed_end = on_missed_end,
        .on_end = on_end,
        .context = poller,
    };

    if (follows_gap && uses_sacct(poller))
        note_gap(poller);
    if (changes.restates_all)
        poller->full_poll_due_ms = clock_steady_ms() + HOUR_MS;
    changes_report(&changes);
    return changes.restates_all;
}

static void emit_poll(struct poller *poller, bool is_full_poll)
{
    const struct snapshot *now = &poller->now;
    struct record poll;

    record_init(&poll, &kind_poll);
    record_set_text(&poll, POLL_SOURCE, SOURCE_POLL);
    record_set(&poll, POLL_IS_FULL, is_full_poll);
    record_set(&poll, POLL_PREVIOUS, poller->state.previous);
    record_set(&poll, POLL_PERIOD, poller->config->period_ms);
    record_set(&poll, POLL_JOBS, (int64_t)now->jobs.count);
    record_set(&poll, POLL_NODES, (int64_t)now->nodes.count);
    record_set(&poll, POLL_TOOK_MS, now->info.took_ms);
    emit(poller, &poll);
}

static void save_state(struct poller *poller)
{
    const int64_t at = poller->now.info.at;
    struct error error;

    poller->state = (struct state_file){at, accounting_settled_until(poller->accounting, at)};
    if (poller->state_path != NULL && !state_file_save(&poller->state, poller->state_path, &error))
        log_say_rarely(&poller->save_log,
                       "%s; after a restart nothing can be filled in; set state under [slurm]",
                       error.message);
}

static void report(struct poller *poller, bool is_last)
{
    warn_once(poller);

    const bool restated_all = report_changes(poller);
    if (uses_sacct(poller))
        accounting_work(poller->accounting, &poller->now,
                        is_last ? HOUR_MS : number_min(poller->config->period_ms / 2, 5000));
    emit_poll(poller, restated_all && poller->now.info.is_complete);
    if (poller_output_flush(poller->output))
        save_state(poller);
}

static enum answer poll_once(struct poller *poller, bool is_last, struct error *error)
{
    const int64_t asked_ms = clock_steady_ms();
    const enum answer answer = controller_ask(&poller->now, &poller->before, error);

    if (answer != ANSWER_GIVEN)
        return answer;
    if (poller->has_failed)
        log_say("slurmctld answers again");
    report(poller, is_last);
    snapshot_release(&poller->before);
    poller->before = poller->now;
    poller->now = (struct snapshot){0};
    poller->has_before = true;
    poller->asked_ms = asked_ms;
    poller->has_failed = false;
    poller->no_answer_log = (struct log_pause){0};
    return answer;
}

/* False if the poller is asked to stop. */
static bool sleep_until(struct poller *poller, int64_t due_ms)
{
    while (!signals_stop_requested()) {
        if (signals_take(SIGHUP))
            poller_output_reopen(poller->output);
        if (clock_steady_ms() >= due_ms)
            return true;
        signals_wait(due_ms - clock_steady_ms());
    }
    return false;
}

static bool keep_polling(struct poller *poller, int64_t count, struct error *error)
{
    const int64_t period = poller->config->period_ms;
    int64_t due_ms = clock_steady_ms();

    for (int64_t turn = 1; (count == 0 || turn <= count) && sleep_until(poller, due_ms); turn++) {
        const enum answer answer = poll_once(poller, turn == count, error);

        if (answer == ANSWER_NONE || answer == ANSWER_WRONG_CONFIG) {
            if (turn == count || (turn == 1 && answer == ANSWER_WRONG_CONFIG))
                return false;
            log_say_rarely(&poller->no_answer_log, "%s; trying again", error->message);
            poller->has_failed = true;
        }
        /* A slow slurmctld is not asked again at once: the turns that were missed are skipped. */
        due_ms += number_ceil(number_max(clock_steady_ms() - due_ms, 1), period);
    }
    return poller_output_flush(poller->output) ||
           error_set(error, "stopped before %s had taken the last poll", poller->config->output);
}

/* A trial on standard output must not make the service believe that it has missed nothing. */
static const char *choose_state_path(const struct config *config)
{
    if (*config->state != '\0')
        return config->state;
    return strcmp(config->output, "stdout") != 0 ? POLLER_DEFAULT_STATE : NULL;
}

bool poller_run(const struct config *config, int64_t count, struct error *error)
{
    struct poller poller = {
        .config = config,
        .state_path = choose_state_path(config),
        .output = poller_output_open(config, error),
        .state = {ABSENT, ABSENT},
    };

    if (poller.output == NULL)
        return false;
    if (poller.state_path != NULL && !state_file_load(&poller.state, poller.state_path, error))
        log_say("%s; load the jobs that ended since the last run with gridlog import",
                error->message);
    poller.accounting = accounting_open(config->sacct, emit, &poller);

    const bool went_well = signals_block(SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGCHLD), error) &&
                           keep_polling(&poller, count, error);
    accounting_close(poller.accounting);
    snapshot_release(&poller.before);
    poller_output_close(poller.output);
    return went_well;
}
