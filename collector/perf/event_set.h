/* Reads event sets: the perf events of one kind of CPU, with weights. See gridlog-events(5). */
#ifndef GRIDLOG_COLLECTOR_PERF_EVENT_SET_H
#define GRIDLOG_COLLECTOR_PERF_EVENT_SET_H

#include "collector/sampler/reader.h"
#include "lib/base/memory.h"
#include "lib/config/config.h"

#define SET_MOST_EVENTS 32
#define EVENT_NAME_SIZE 128
#define GENERIC_SET "generic"
#define EVERY_CPU (-1)

/* What counts add up to. Each event has one role, and may add to parts of it. */
enum quantity {
    ROLE_CYCLES,
    ROLE_INSTRUCTIONS,
    ROLE_FLOPS,
    ROLE_CACHE_MISSES,
    ROLE_BRANCH_MISSES,
    ROLE_MEMORY,
    ROLE_SWITCHES,
    ROLE_MIGRATIONS,
    ROLE_FAULTS,
    PART_VECTOR,
    PART_DOUBLE,
    PART_256,
    PART_512,
    PART_WRITTEN,
    QUANTITIES
};

#define ROLES PART_VECTOR
#define BIT(quantity) (1U << (quantity))

/* The roles that a set can give. The others are the kernel's software events. */
#define HARDWARE_ROLES (BIT(ROLE_SWITCHES) - 1)

extern const char *const role_names[ROLES];

struct event {
    char name[EVENT_NAME_SIZE];
    enum quantity role;
    unsigned parts;       /* that it adds to */
    unsigned unspecified; /* the parts of which it does not say whether it does */
    int line;
    bool is_full;  /* it is under [full] */
    double weight; /* 0 if not given */
};

struct event_set {
    char name[NAME_MAX + 1];
    char path[CONFIG_TEXT_SIZE + NAME_MAX + 2];
    struct event events[SET_MOST_EVENTS];
    size_t count;
    int64_t flops_per_cycle; /* of one core of this CPU, or ABSENT */
};

struct encoding {
    uint64_t type;
    uint64_t config[3];
};

/* An event as the kernel is asked for it. */
struct event_code {
    const struct event *event;
    struct encoding encoding;
    double weight;
    int cpu; /* the one that reads an uncore unit, else EVERY_CPU */
};

typedef VECTOR(struct event_code) event_code_list;

/* On Arm the vendor is the implementer, as in 0x41, and the model is the part. */
struct cpu_identity {
    char vendor[32];
    char name[128];
    int64_t family;
    int64_t model;
};

/* The sets in conf/events, which the build makes part of the program. It ends in a NULL name. */
extern const struct shipped_set {
    const char *name;
    const char *text;
} shipped_sets[];

void cpu_identify(struct cpu_identity *cpu, const struct reader *reader);

/*
 * Reads the set of that name or, for "", the first that is for this CPU, else the generic one.
 * "NAME-full" and "full" are those two with the events under [full].
 * The sets of the folder, which is "" for the default or NULL for none, come before those shipped.
 */
MUST_CHECK bool event_set_choose(struct event_set *set, const char *name, const char *folder,
                                 const struct cpu_identity *cpu, struct error *error);

#endif
