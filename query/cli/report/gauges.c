#include <string.h>

#include "query/cli/report/report.h"

#define BAR_WIDTH 10
#define TEXT_COLUMN (REPORT_INDENT + BAR_WIDTH + 7)

#define WORDS(...) words_join((const char *const[]){__VA_ARGS__, NULL})

/* One line of use. */
struct gauge {
    const char *label;
    double percent; /* NAN for no bar */
    enum ink ink;
    struct quantity aside; /* in the place of a missing bar */
    struct quantity text;
    json_object *figure;
    json_object *course; /* the figure whose profile is drawn */
    double top;
};

static struct quantity words_join(const char *const *parts)
{
    struct quantity words = {""};

    for (; *parts != NULL; parts++)
        strncat(words.text, *parts, sizeof words.text - 1 - strlen(words.text));
    return words;
}

static int spark_column(const struct terminal *pen)
{
    return TEXT_COLUMN + (pen->width >= 92 ? 28 : 24);
}

static int spark_width(const struct terminal *pen)
{
    return pen->width >= 92 ? 24 : 16;
}

struct quantity report_limit(json_object *attempt)
{
    return reply_get(attempt, "time_limit_s") != NULL
               ? quantity_seconds(reply_get_real(attempt, "time_limit_s"))
               : WORDS(terminal_text(attempt, "time_limit_word", 16).text);
}

static void print_how(struct terminal *pen, json_object *figure)
{
    const char *how = reply_get_text(figure, "how");
    const double coverage = reply_get_real(figure, "coverage_pct");

    terminal_tab(pen, spark_column(pen) + spark_width(pen) + 1);
    terminal_write(pen, strcmp(how, "shared") == 0 ? INK_WARNING : INK_FAINT, "%s", how);
    if (coverage < 95)
        terminal_write(pen, coverage < 75 ? INK_WARNING : INK_FAINT, " %.0f%%", floor(coverage));
}

static void print_gauge(struct terminal *pen, const struct gauge *gauge)
{
    json_object *profile = reply_get(gauge->course, "profile");

    terminal_write(pen, INK_BOLD, "%s", gauge->label);
    terminal_tab(pen, REPORT_INDENT);
    if (isnan(gauge->percent)) {
        terminal_write(pen, INK_PLAIN, "%*s", BAR_WIDTH + 5, gauge->aside.text);
    } else {
        terminal_bar(pen, gauge->ink, gauge->percent, BAR_WIDTH);
        terminal_write(pen, INK_BOLD, " %4s", quantity_percent(gauge->percent).text);
    }
    terminal_tab(pen, TEXT_COLUMN);
    terminal_write(pen, INK_PLAIN, "%s", gauge->text.text);
    if (profile != NULL) {
        terminal_tab(pen, spark_column(pen));
        terminal_sparkline(pen, profile, gauge->top, spark_width(pen));
    }
    if (gauge->figure != NULL)
        print_how(pen, gauge->figure);
    terminal_end_line(pen);
}

/* A bar is coloured by the findings, and so by the site's thresholds. */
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

static void print_cpu(struct terminal *pen, json_object *attempt)
{
    json_object *cpu = report_figure(attempt, "cores_busy");
    const struct quantity busy = quantity_number(reply_get_real(cpu, "value"));
    const double held = reply_get_real(cpu, "peak");
    const double seconds = fmax(reply_get_real(reply_get(attempt, "measured"), "cpu_seconds"),
                                reply_get_real(reply_get(attempt, "accounting"), "cpu_us") / 1e6);
    struct gauge gauge = {
        .label = "CPU",
        .percent = reply_get_real(cpu, "peak_pct"),
        .ink = ink_for(attempt, "idle_cores serial_code one_core idle_nodes stalled io_bound"),
        .figure = cpu,
        .course = cpu,
        .top = peak_per_node(cpu),
    };

    if (cpu == NULL && isnan(seconds))
        return;
    if (cpu == NULL)
        gauge.text =
            WORDS("at least ", quantity_seconds(seconds).text, " of CPU time, by accounting");
    else if (reply_get(cpu, "nodes") == NULL)
        gauge.text = WORDS(quantity_seconds(seconds).text, " of CPU time");
    else if (isnan(held))
        gauge.text = WORDS(busy.text, " CPUs busy");
    else
        gauge.text = WORDS(busy.text, " of ", quantity_count(held, "core").text);
    print_gauge(pen, &gauge);
}

static void print_memory(struct terminal *pen, json_object *attempt)
{
    json_object *peak = report_figure(attempt, "peak_used_bytes");
    json_object *mean = report_figure(attempt, "mem_used_bytes");
    const double of_task = reply_get_real(reply_get(attempt, "accounting"), "task_rss_peak_bytes");
    const struct quantity used = quantity_bytes(reply_get_real(peak, "value"));
    const double measured_share = reply_get_real(peak, "nodes") / reply_get_real(attempt, "nodes");
    const double given = reply_get(peak, "peak") != NULL
                             ? reply_get_real(peak, "peak")
                             : reply_get_real(attempt, "mem_bytes") * measured_share;
    struct gauge gauge = {
        .label = "Memory",
        .percent = reply_get_real(attempt, "mem_pct"),
        .ink = ink_for(attempt, "memory_limit memory_excess memory_growth swapping"),
        .figure = peak,
        .course = mean,
        .top = peak_per_node(mean),
    };

    if (peak == NULL && isnan(of_task))
        return;
    if (peak == NULL)
        gauge.text = WORDS(quantity_bytes(of_task).text, " in its largest task, by accounting");
    else if (reply_get(peak, "nodes") == NULL)
        gauge.text = WORDS(used.text, " in its largest process");
    else if (given > 0)
        gauge.text = WORDS(used.text, " of ", quantity_bytes(given).text);
    else
        gauge.text = WORDS(used.text, " at its peak");
    print_gauge(pen, &gauge);
}

static void print_gpu(struct terminal *pen, json_object *attempt)
{
    json_object *gpu = report_figure(attempt, "gpu_busy_pct");
    json_object *memory = report_figure(attempt, "gpu_mem_bytes");
    const double cards = reply_get_real(attempt, "gpus");

    if (gpu != NULL)
        print_gauge(
            pen,
            &(struct gauge){
                "GPU", reply_get_real(gpu, "value"), ink_for(attempt, "gpu_unused gpu_underused"),
                .text = WORDS(cards > 0 ? quantity_count(cards, "card").text : "",
                              cards > 0 && memory != NULL ? ", " : "",
                              memory != NULL ? quantity_bytes(reply_get_real(memory, "value")).text
                                             : ""),
                .figure = gpu, .course = gpu, .top = 100});
    else if (cards > 0)
        print_gauge(pen, &(struct gauge){"GPU", NAN, .text = {"not measured"}});
}

static void print_time(struct terminal *pen, json_object *attempt)
{
    const struct quantity limit = report_limit(attempt);
    const bool has_limit = strcmp(limit.text, "-") != 0;

    print_gauge(pen,
                &(struct gauge){
                    "Time", reply_get_real(attempt, "time_pct"), ink_for(attempt, "time_limit"),
                    .text = WORDS(quantity_seconds(reply_get_real(attempt, "elapsed_seconds")).text,
                                  has_limit ? " of " : "", has_limit ? limit.text : "")});
}

static void print_rate(struct terminal *pen, json_object *attempt, const char *label,
                       const char *key, const char *unit, const char *findings)
{
    json_object *figure = report_figure(attempt, key);
    const struct quantity reached = quantity_number(reply_get_real(figure, "value"));
    const double peak = reply_get_real(figure, "peak");
    /* The peak is of the nodes that know theirs, which need not be all. */
    const bool is_whole = fabs(100 * reply_get_real(figure, "value") / peak -
                               reply_get_real(figure, "peak_pct")) < 0.2;
    const struct quantity both = WORDS(reached.text, " of ", quantity_number(peak).text, unit);

    if (figure != NULL)
        print_gauge(pen, &(struct gauge){label, reply_get_real(figure, "peak_pct"),
                                         ink_for(attempt, findings),
                                         .text = is_whole && (int)strlen(both.text) <
                                                                 spark_column(pen) - TEXT_COLUMN
                                                     ? both
                                                     : WORDS(reached.text, unit),
                                         .figure = figure, .course = figure});
}

static void print_traffic(struct terminal *pen, json_object *attempt, const char *label,
                          const char *key)
{
    json_object *figure = report_figure(attempt, key);

    if (figure != NULL)
        print_gauge(pen,
                    &(struct gauge){
                        label, NAN, .aside = quantity_bytes(reply_get_real(figure, "bytes")),
                        .text = WORDS(quantity_bytes(reply_get_real(figure, "value")).text, "/s"),
                        .figure = figure, .course = figure});
}

static void print_energy(struct terminal *pen, json_object *attempt, const char *label,
                         const char *key)
{
    json_object *figure = report_figure(attempt, key);

    if (figure != NULL)
        print_gauge(
            pen,
            &(struct gauge){label, NAN,
                            .aside = quantity_scaled(reply_get_real(figure, "joules") / 3600, "Wh"),
                            .text = quantity_scaled(reply_get_real(figure, "value"), "W"),
                            .figure = figure, .course = figure});
}

void report_gauges(struct terminal *pen, json_object *attempt)
{
    print_cpu(pen, attempt);
    print_memory(pen, attempt);
    print_gpu(pen, attempt);
    print_time(pen, attempt);
    print_rate(pen, attempt, "Compute", "gflops", " GFLOP/s", "unvectorised");
    print_rate(pen, attempt, "Mem b/w", "mem_gb_per_s", " GB/s", "bandwidth_bound");
    print_traffic(pen, attempt, "I/O", "io_bytes_per_s");
    print_traffic(pen, attempt, "Fabric", "fabric_bytes_per_s");
    print_energy(pen, attempt, "Energy", "power_w");
    print_energy(pen, attempt, "GPU draw", "gpu_power_w");
}
