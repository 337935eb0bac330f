/* The terminal report's lines of resource use, each with a bar and a sparkline. */
#include <string.h>

#include "lib/base/text.h"
#include "query/cli/report/report.h"

#define BAR_WIDTH 10
#define TEXT_COLUMN (REPORT_INDENT + BAR_WIDTH + 7)

#define JOIN(...) join((const char *const[]){__VA_ARGS__, NULL})

struct gauge {
    const char *label;
    double percent; /* NAN for no bar */
    enum ink ink;
    struct quantity aside; /* in the place of a missing bar */
    struct quantity text;
    json_object *figure;
    json_object *plotted; /* the figure whose profile is drawn, if that is another */
    double top;
};

static struct quantity join(const char *const *parts)
{
    struct quantity joined = {""};

    for (; *parts != NULL; parts++)
        strncat(joined.text, *parts, sizeof joined.text - 1 - strlen(joined.text));
    return joined;
}

static int spark_column(const struct terminal *term)
{
    return TEXT_COLUMN + (term->width >= 92 ? 28 : 24);
}

static int spark_width(const struct terminal *term)
{
    return term->width >= 92 ? 24 : 16;
}

struct quantity report_limit(json_object *attempt)
{
    return reply_get(attempt, "time_limit_s") != NULL
               ? quantity_seconds(reply_get_real(attempt, "time_limit_s"))
               : JOIN(terminal_text(attempt, "time_limit_word", 16).text);
}

static void print_how(struct terminal *term, json_object *figure)
{
    const char *how = reply_get_text(figure, "how");
    const double coverage = reply_get_real(figure, "coverage_pct");

    terminal_tab(term, spark_column(term) + spark_width(term) + 1);
    terminal_write(term, strcmp(how, "shared") == 0 ? INK_WARNING : INK_FAINT, "%s", how);
    if (coverage < 95)
        terminal_write(term, coverage < 75 ? INK_WARNING : INK_FAINT, " %.0f%%", floor(coverage));
}

static void print_gauge(struct terminal *term, const struct gauge *gauge)
{
    json_object *profile =
        reply_get(gauge->plotted != NULL ? gauge->plotted : gauge->figure, "profile");

    terminal_write(term, INK_BOLD, "%s", gauge->label);
    terminal_tab(term, REPORT_INDENT);
    if (isnan(gauge->percent)) {
        terminal_write(term, INK_PLAIN, "%*s", BAR_WIDTH + 5, gauge->aside.text);
    } else {
        terminal_bar(term, gauge->ink, gauge->percent, BAR_WIDTH);
        terminal_write(term, INK_BOLD, " %4s", quantity_percent(gauge->percent).text);
    }
    terminal_tab(term, TEXT_COLUMN);
    terminal_write(term, INK_PLAIN, "%s", gauge->text.text);
    if (profile != NULL) {
        terminal_tab(term, spark_column(term));
        terminal_sparkline(term, profile, gauge->top, spark_width(term));
    }
    if (gauge->figure != NULL)
        print_how(term, gauge->figure);
    terminal_end_line(term);
}

/* A bar has the warning colour if the job has one of these findings. */
static enum ink ink_for(json_object *attempt, const char *findings)
{
    json_object *names = reply_get(attempt, "finding_names");

    for (size_t i = 0; i < reply_length(names); i++) {
        if (strstr(findings, json_object_get_string(reply_at(names, i))) != NULL)
            return INK_WARNING;
    }
    return INK_ACCENT;
}

json_object *report_figure(json_object *attempt, const char *key)
{
    return reply_get(reply_get(attempt, "figures"), key);
}

static double peak_per_node(json_object *figure)
{
    return reply_get_real(figure, "peak") / reply_get_real(figure, "nodes");
}

static void print_cpu(struct terminal *term, json_object *attempt)
{
    json_object *cpu = report_figure(attempt, "cores_busy");
    const struct quantity busy = quantity_number(reply_get_real(cpu, "value"));
    const double held = reply_get_real(cpu, "peak");
    const double seconds = fmax(reply_get_real(reply_get(attempt, "measured"), "cpu_seconds"),
                                reply_get_real(reply_get(attempt, "accounting"), "cpu_us") / 1e6);
    struct gauge gauge = {
        .label = "CPU",
        .percent = reply_get_real(cpu, "peak_pct"),
        .ink = ink_for(attempt,
                       "idle_cores serial_code one_core idle_nodes stalled io_bound idle_session"),
        .figure = cpu,
        .top = peak_per_node(cpu),
    };

    if (cpu == NULL && isnan(seconds))
        return;
    if (cpu == NULL)
        gauge.text =
            JOIN("at least ", quantity_seconds(seconds).text, " of CPU time, by accounting");
    else if (reply_get(cpu, "nodes") == NULL)
        gauge.text = JOIN(quantity_seconds(seconds).text, " of CPU time");
    else if (isnan(held))
        gauge.text = JOIN(busy.text, " CPUs busy");
    else
        gauge.text = JOIN(busy.text, " of ", quantity_count(held, "core").text);
    print_gauge(term, &gauge);
}

/* Below the gauge, and of the fullest node. */
static void print_memory_range(struct terminal *term, json_object *attempt, json_object *need)
{
    const double nodes = reply_get_real(attempt, "nodes");
    const double given = reply_get_real(attempt, "mem_bytes") / nodes;

    terminal_tab(term, TEXT_COLUMN);
    terminal_write(term, INK_PLAIN, "needed %s to %s%s%s%s",
                   quantity_bytes(reply_get_real(need, "low_bytes")).text,
                   quantity_bytes(reply_get_real(need, "high_bytes")).text, given > 0 ? " of " : "",
                   given > 0 ? quantity_bytes(given).text : "", nodes > 1 ? " a node" : "");
    terminal_end_line(term);
}

static void print_memory(struct terminal *term, json_object *attempt)
{
    json_object *peak = report_figure(attempt, "peak_used_bytes");
    json_object *mean = report_figure(attempt, "mem_used_bytes");
    json_object *need = reply_get(attempt, "memory_need");
    const bool is_wide = json_object_get_boolean(reply_get(need, "is_wide"));
    const double of_task = reply_get_real(reply_get(attempt, "accounting"), "task_rss_peak_bytes");
    const struct quantity used = quantity_bytes(reply_get_real(peak, "value"));
    const double measured_share = reply_get_real(peak, "nodes") / reply_get_real(attempt, "nodes");
    const double given = reply_get(peak, "peak") != NULL
                             ? reply_get_real(peak, "peak")
                             : reply_get_real(attempt, "mem_bytes") * measured_share;
    struct gauge gauge = {
        .label = "Memory",
        .percent = reply_get_real(attempt, "mem_pct"),
        .ink = ink_for(attempt, "memory_limit memory_excess memory_growth swapping thrashing"),
        .figure = peak,
        .plotted = mean,
        .top = peak_per_node(mean),
    };

    if (peak == NULL && isnan(of_task))
        return;
    if (peak == NULL)
        gauge.text = JOIN(quantity_bytes(of_task).text, " in its largest task, by accounting");
    else if (strcmp(reply_get_text(peak, "how"), "accounting") == 0)
        gauge.text =
            JOIN(used.text, given > 0 ? " of " : "", given > 0 ? quantity_bytes(given).text : "");
    else if (reply_get(peak, "nodes") == NULL)
        gauge.text = JOIN(used.text, " in its largest process");
    else if (is_wide)
        gauge.text = JOIN("at least ", used.text);
    else if (given > 0)
        gauge.text = JOIN(used.text, " of ", quantity_bytes(given).text);
    else
        gauge.text = JOIN(used.text, " at its peak");
    print_gauge(term, &gauge);
    if (is_wide)
        print_memory_range(term, attempt, need);
}

/* Below the gauge, and only what there was. */
static void print_gpu_health(struct terminal *term, json_object *health)
{
    static const struct {
        const char *key;
        const char *words;
        bool is_count;
    } facts[] = {{"xids", "Xid event", true},
                 {"ecc_errors", "uncorrected memory error", true},
                 {"slowed_pct", "slowed by heat or the power brake", false},
                 {"capped_pct", "at its power limit", false}};

    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const double value = reply_get_real(health, facts[i].key);

        if (!(value >= 1))
            continue;
        terminal_tab(term, TEXT_COLUMN);
        if (facts[i].is_count)
            terminal_write(term, INK_WARNING, "%s", quantity_count(value, facts[i].words).text);
        else
            terminal_write(term, INK_PLAIN, "%s of the time %s", quantity_percent(value).text,
                           facts[i].words);
        terminal_end_line(term);
    }
}

static void print_gpu(struct terminal *term, json_object *attempt)
{
    json_object *gpu = report_figure(attempt, "gpu_busy_pct");
    json_object *memory = report_figure(attempt, "gpu_mem_bytes");
    const char *part = text_or_empty(reply_get_text(reply_get(attempt, "gpu"), "figures_of"));
    const double cards = reply_get_real(attempt, "gpus");
    const struct quantity held =
        strcmp(part, "processes") == 0 ? JOIN("its processes")
        : cards > 0 ? quantity_count(cards, strcmp(part, "instances") == 0 ? "MIG slice" : "card")
                    : JOIN("");
    struct gauge gauge = {"GPU", reply_get_real(gpu, "value"), .figure = gpu != NULL ? gpu : memory,
                          .top = 100};

    gauge.ink = ink_for(attempt, "gpu_unused gpu_underused gpu_too_large");
    gauge.aside = JOIN("use not known");
    gauge.text = JOIN(held.text, *held.text != '\0' && memory != NULL ? ", " : "",
                      memory != NULL ? quantity_bytes(reply_get_real(memory, "value")).text : "");
    if (gauge.figure != NULL)
        print_gauge(term, &gauge);
    else if (cards > 0)
        print_gauge(term, &(struct gauge){"GPU", NAN, .text = {"not measured"}});
    print_gpu_health(term, reply_get(attempt, "gpu"));
}

static void print_time(struct terminal *term, json_object *attempt)
{
    const struct quantity limit = report_limit(attempt);
    const bool has_limit = strcmp(limit.text, "-") != 0;
    const struct quantity ran = quantity_seconds(
        fmax(reply_get_real(attempt, "elapsed_seconds"), reply_get_real(attempt, "whole_seconds")));
    /* Slurm ends a job some seconds past its limit. */
    const double percent =
        strcmp(ran.text, limit.text) == 0 ? 100 : reply_get_real(attempt, "time_pct");

    print_gauge(term, &(struct gauge){"Time", percent, ink_for(attempt, "time_limit timed_out"),
                                      .text = JOIN(ran.text, has_limit ? " of " : "",
                                                   has_limit ? limit.text : "")});
}

static struct quantity format_energy(double joules)
{
    return quantity_scaled(joules / 3600, "Wh");
}

quantity_format *const report_amount_formats[] = {[STYLE_NUMBER] = quantity_number,
                                                  [STYLE_PERCENT] = quantity_percent,
                                                  [STYLE_BYTES] = quantity_bytes,
                                                  [STYLE_WATTS] = format_energy};

static struct quantity format_level(const struct job_metric *metric, double level)
{
    if (metric->style == STYLE_WATTS)
        return quantity_scaled(level, metric->unit);
    if (metric->style == STYLE_BYTES)
        return JOIN(quantity_bytes(level).text, metric->unit + strlen("bytes"));
    return JOIN(quantity_number(level).text, " ", metric->unit);
}

static void print_metric(struct terminal *term, json_object *attempt,
                         const struct job_metric *metric)
{
    json_object *figure = report_figure(attempt, metric->key);
    const double value = reply_get_real(figure, "value");
    const double peak = reply_get_real(figure, "peak");
    const char *scope = reply_get_text(figure, "scope");
    const struct quantity of_peak =
        JOIN(quantity_number(value).text, " of ", format_level(metric, peak).text);
    struct gauge gauge = {metric->gauge, reply_get_real(figure, "peak_pct"), .figure = figure};

    if (metric->stat == JOB_FABRIC_BYTES && value == 0 && reply_get_real(attempt, "nodes") == 1)
        return;
    gauge.ink = ink_for(attempt, text_or_empty(metric->finding));
    if (metric->amount_key != NULL)
        gauge.aside =
            report_amount_formats[metric->style](reply_get_real(figure, metric->amount_key));
    if (metric->style == STYLE_PERCENT)
        gauge.percent = value;
    else
        gauge.text = format_level(metric, value);
    if (scope != NULL)
        gauge.text = JOIN(gauge.text.text, " for ",
                          strcmp(scope, "packages") == 0 ? "the CPUs" : JOIN("whole ", scope).text);
    /* The peak is shown only if every node knows its own, and if there is room. */
    if (fabs(100 * value / peak - gauge.percent) < 0.2 &&
        (int)strlen(of_peak.text) < spark_column(term) - TEXT_COLUMN)
        gauge.text = of_peak;
    print_gauge(term, &gauge);
}

/* The line above the gauges, which is blank if they have no sparklines. */
static void print_legend(struct terminal *term, json_object *attempt)
{
    bool has_profile = false;

    for (const struct job_metric *metric = job_metrics; metric->key != NULL; metric++)
        has_profile |= reply_get(report_figure(attempt, metric->key), "profile") != NULL;
    if (has_profile) {
        terminal_tab(term, spark_column(term));
        terminal_write(term, INK_FAINT, "start to end%s", terminal_sparkline_key(term));
    }
    terminal_end_line(term);
}

void report_gauges(struct terminal *term, json_object *attempt)
{
    print_legend(term, attempt);
    print_cpu(term, attempt);
    print_memory(term, attempt);
    print_gpu(term, attempt);
    print_time(term, attempt);
    for (const struct job_metric *metric = job_metrics; metric->key != NULL; metric++) {
        if (metric->gauge != NULL && report_figure(attempt, metric->key) != NULL)
            print_metric(term, attempt, metric);
    }
}
