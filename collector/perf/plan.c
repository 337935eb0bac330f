#include "collector/perf/plan.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "collector/perf/pfm.h"
#include "collector/perf/pmu.h"
#include "collector/sampler/counter.h"

#define CPU0 "/sys/devices/system/cpu/cpu0"
#define HEX "0123456789abcdefABCDEF"

static const struct {
    const char *name;
    struct encoding encoding;
} kernel_events[] = {
    {"cycles", {PERF_TYPE_HARDWARE, {PERF_COUNT_HW_CPU_CYCLES}}},
    {"instructions", {PERF_TYPE_HARDWARE, {PERF_COUNT_HW_INSTRUCTIONS}}},
    {"cache-misses", {PERF_TYPE_HARDWARE, {PERF_COUNT_HW_CACHE_MISSES}}},
    {"branch-misses", {PERF_TYPE_HARDWARE, {PERF_COUNT_HW_BRANCH_MISSES}}},
    {"cpu-clock", {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}}},
    {"context-switches", {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CONTEXT_SWITCHES}}},
    {"cpu-migrations", {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_MIGRATIONS}}},
    {"page-faults", {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS}}},
};

static const struct event software_events[] = {
    {.name = "context-switches", .role = ROLE_SWITCHES},
    {.name = "cpu-migrations", .role = ROLE_MIGRATIONS},
    {.name = "page-faults", .role = ROLE_FAULTS},
};

/* One of the kernel's own names, or a raw code. */
static bool encode_plainly(const char *name, struct encoding *encoding)
{
    const size_t digits = strspn(name + 1, HEX);

    for (size_t i = 0; i < COUNT_OF(kernel_events); i++) {
        if (strcasecmp(name, kernel_events[i].name) == 0) {
            *encoding = kernel_events[i].encoding;
            return true;
        }
    }
    *encoding = (struct encoding){PERF_TYPE_RAW, {strtoull(name + 1, NULL, 16)}};
    return (*name == 'r' || *name == 'R') && digits > 0 && digits <= 16 && name[1 + digits] == '\0';
}

static bool needs_libpfm(const struct event_set *set)
{
    struct encoding encoding;

    for (const struct event *event = set->events; event < set->events + set->count; event++) {
        if (strchr(event->name, '/') == NULL && !encode_plainly(event->name, &encoding))
            return true;
    }
    return false;
}

/* An old libpfm4 lacks a new CPU's names, but the kernel has its own for these two roles. */
static bool encode_by_role(const struct event_set *set, const struct event *event,
                           struct encoding *encoding)
{
    for (const struct event *other = set->events; other < set->events + set->count; other++) {
        if (other != event && other->role == event->role)
            return false;
    }
    return (event->role == ROLE_CYCLES || event->role == ROLE_INSTRUCTIONS) &&
           (event->weight == 0 || event->weight == 1) &&
           encode_plainly(role_names[event->role], encoding);
}

static bool encode(struct plan *plan, const struct reader *reader, const struct event *event,
                   const struct pfm_answer *answer, struct error *error)
{
    struct event_code code = {.event = event, .weight = event->weight, .cpu = EVERY_CPU};

    if (strchr(event->name, '/') != NULL)
        return pmu_encode(reader, event, &plan->codes, error);
    if (!encode_plainly(event->name, &code.encoding)) {
        code.encoding = answer->encoding;
        if (*answer->fault != '\0' && !encode_by_role(&plan->set, event, &code.encoding))
            return error_set(error, "%s", answer->fault);
    }
    VECTOR_PUSH(&plan->codes, code);
    return true;
}

static void add_event(struct plan *plan, const struct reader *reader, const struct event *event,
                      const struct pfm_answer *answer)
{
    const size_t first = plan->codes.count;
    struct error error;

    if (!encode(plan, reader, event, answer, &error))
        plan_drop(plan, event, error.message);
    for (size_t i = first; i < plan->codes.count; i++) {
        if (plan->codes.items[i].weight == 0 && event->role == ROLE_MEMORY)
            plan_drop(plan, event, "it needs a weight: the bytes of one count");
        else if (plan->codes.items[i].weight == 0)
            plan->codes.items[i].weight = 1;
    }
    if (plan->faults[event->role] == NULL)
        plan->known |= BIT(event->role);
    plan->known &= ~event->unspecified;
}

/* The clock rate that the maker promises. The kernel's maximum is that of one boosted core. */
static int64_t find_base_mhz(const struct reader *reader, const struct cpu_identity *cpu)
{
    const char *at = strchr(cpu->name, '@');
    char *unit = NULL;
    const double ghz = at != NULL ? strtod(at + 1, &unit) : 0;
    int64_t mhz = number_divide(reader_peek_number(reader, CPU0 "/cpufreq/base_frequency"), 1000);

    if (unit != NULL && ghz > 0 && ghz < 10 && strcmp(unit, "GHz") == 0)
        return (int64_t)(ghz * 1000 + 0.5);
    if (mhz <= 0)
        mhz = reader_peek_number(reader, CPU0 "/acpi_cppc/nominal_freq");
    return mhz >= 500 && mhz < 10000 ? mhz : ABSENT;
}

static bool idle_spins(const struct reader *reader)
{
    char words[4096];

    reader_peek(reader, words, sizeof words, "/proc/cmdline");
    return strstr(words, "idle=poll") != NULL;
}

static void choose_set(struct plan *plan, const struct reader *reader, const struct config *config,
                       struct pfm_answer *answers)
{
    struct event_set *set = &plan->set;
    struct cpu_identity cpu;
    struct error error;

    cpu_identify(&cpu, reader);
    if (event_set_choose(set, config->event_set, config->event_dir, &cpu, &error)) {
        plan->core_mflops = amount_times(find_base_mhz(reader, &cpu), set->flops_per_cycle);
        if (!needs_libpfm(set) || pfm_encode(set, answers, &error))
            return;
        error_wrap(&error, "%s", set->path);
    }
    plan->set_fault = memory_copy_text(error.message);
    if (!event_set_choose(set, GENERIC_SET, NULL, &cpu, &error))
        set->count = 0;
}

struct plan *plan_make(const struct reader *reader, const struct config *config)
{
    struct plan *plan = memory_zeroed(1, sizeof *plan);
    struct pfm_answer answers[SET_MOST_EVENTS] = {0};

    plan->core_mflops = ABSENT;
    plan->idle_spins = idle_spins(reader);
    plan->known = BIT(QUANTITIES) - BIT(ROLES);
    choose_set(plan, reader, config, answers);
    for (size_t i = 0; i < plan->set.count; i++)
        add_event(plan, reader, &plan->set.events[i], &answers[i]);
    for (size_t i = 0; i < COUNT_OF(software_events); i++)
        add_event(plan, reader, &software_events[i], &(struct pfm_answer){0});
    return plan;
}

void plan_drop(struct plan *plan, const struct event *event, const char *cause)
{
    char **fault = &plan->faults[event->role];

    plan->known &= ~BIT(event->role);
    if (*fault == NULL && event->line > 0)
        *fault = memory_printf("%s (%s:%d: %s)", cause, plan->set.path, event->line, event->name);
    else if (*fault == NULL)
        *fault = memory_copy_text(cause);
}

bool plan_equals(const struct plan *a, const struct plan *b)
{
    if (a->known != b->known || a->codes.count != b->codes.count)
        return false;
    for (size_t i = 0; i < a->codes.count; i++) {
        const struct event_code *one = &a->codes.items[i];
        const struct event_code *other = &b->codes.items[i];

        if (memcmp(&one->encoding, &other->encoding, sizeof one->encoding) != 0 ||
            one->weight != other->weight || one->cpu != other->cpu ||
            one->event->role != other->event->role || one->event->parts != other->event->parts)
            return false;
    }
    return true;
}

void plan_free(struct plan *plan)
{
    if (plan == NULL)
        return;
    for (int i = 0; i < ROLES; i++)
        free(plan->faults[i]);
    free(plan->set_fault);
    free(plan->codes.items);
    free(plan);
}
