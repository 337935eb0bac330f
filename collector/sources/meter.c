/*
 * The power of the whole node, or of its processor modules, from a meter outside the processors:
 * Cray's pm_counters, or ACPI power meters, of which Grace has several. Reading may ask the BMC.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/folder.h"
#include "collector/sampler/source.h"

#define CRAY_PATH "/sys/cray/pm_counters/energy"
#define HWMON_PATH "/sys/class/hwmon"
#define MOST_SENSORS 16
#define POLL_MS (15 * SECOND_MS)
#define UW_PER_DECIWATT 100000

/* ACPI's "unknown" is 4.3 MW. */
#define MOST_DECIWATTS 1000000

/* Of those that a node has, the last covers most. The cores and I/O of a Grace are parts of it. */
enum sensor { SENSOR_NONE, SENSOR_GRACE, SENSOR_MODULE, SENSOR_NODE };

struct sensors {
    enum sensor kind;
    size_t count;
    char paths[MOST_SENSORS][64];
};

struct meter {
    struct counter joules; /* Cray's */
    struct sensors sensors;
    int64_t deciwatts; /* the last reading */
    int64_t read_ms;
    int64_t deciwatt_ms; /* since the last sample, or ABSENT */
    int64_t covered_ms;
};

static enum sensor classify(const struct reader *reader, const char *folder)
{
    char text[64];
    const char *label = text;

    reader_peek(reader, text, sizeof text, "%s/name", folder);
    if (strcmp(text, "power_meter\n") != 0 || !reader_exists(reader, "%s/power1_average", folder) ||
        reader_peek_number(reader, "%s/power1_is_battery", folder) == 1)
        return SENSOR_NONE;
    reader_peek(reader, text, sizeof text, "%s/power1_oem_info", folder);
    if (strstr(text, " Socket ") == NULL)
        return SENSOR_NODE;
    return scan_prefix(&label, "Module Power")  ? SENSOR_MODULE
           : scan_prefix(&label, "Grace Power") ? SENSOR_GRACE
                                                : SENSOR_NONE;
}

static void consider(struct sensors *sensors, const struct reader *reader, const char *name,
                     const char *below)
{
    char folder[sizeof *sensors->paths];

    snprintf(folder, sizeof folder, HWMON_PATH "/%.24s%s", name, below);

    const enum sensor kind = classify(reader, folder);
    if (kind > sensors->kind)
        *sensors = (struct sensors){.kind = kind};
    if (kind != SENSOR_NONE && kind == sensors->kind && sensors->count < MOST_SENSORS)
        memcpy(sensors->paths[sensors->count++], folder, sizeof folder);
}

/* Nothing says how two meters of one node relate, so they are not used. */
static bool find_sensors(struct sensors *sensors, const struct reader *reader)
{
    struct folder folder;

    *sensors = (struct sensors){0};
    if (!folder_open_rooted(&folder, reader, HWMON_PATH))
        return false;
    for (const char *name; (name = folder_next(&folder)) != NULL;) {
        consider(sensors, reader, name, "");
        consider(sensors, reader, name, "/device"); /* where most kernels put the files */
    }
    folder_close(&folder);
    return sensors->count > 0 && (sensors->kind != SENSOR_NODE || sensors->count == 1);
}

static const char *find_missing(const struct reader *reader)
{
    struct sensors sensors;

    return reader_exists(reader, CRAY_PATH) || find_sensors(&sensors, reader) ? NULL
                                                                              : CRAY_PATH
               ", nor one ACPI power meter";
}

static int64_t believable(int64_t deciwatts)
{
    return deciwatts > 0 && deciwatts <= MOST_DECIWATTS ? deciwatts : ABSENT;
}

static int64_t read_sensors(const struct sensors *sensors, const struct reader *reader)
{
    int64_t sum = 0;

    for (size_t i = 0; i < sensors->count; i++) {
        const int64_t uw = reader_peek_number(reader, "%s/power1_average", sensors->paths[i]);

        sum = amount_add(sum, believable(number_divide(uw, UW_PER_DECIWATT)));
    }
    return sum;
}

/* Integrates the readings by the trapezoid rule. */
static void poll_sensors(void *state, struct reader *reader)
{
    struct meter *meter = state;
    const int64_t deciwatts = read_sensors(&meter->sensors, reader);
    const int64_t now = clock_steady_ms();
    const int64_t elapsed = number_max(now - meter->read_ms, 1);
    const int64_t mean = number_divide(amount_add(meter->deciwatts, deciwatts), 2);

    meter->deciwatt_ms = amount_add(meter->deciwatt_ms, amount_times(mean, elapsed));
    meter->covered_ms += elapsed;
    meter->deciwatts = deciwatts;
    meter->read_ms = now;
}

static int64_t poll_ms(const void *state)
{
    const struct meter *meter = state;

    return meter->sensors.count > 0 ? POLL_MS : HOUR_MS;
}

static void report(struct sample *sample, int64_t deciwatts, int scope)
{
    record_set(&sample->node, NODE_METER_POWER_W, believable(deciwatts));
    if (believable(deciwatts) != ABSENT)
        record_set(&sample->node, NODE_METER_SCOPE, scope);
}

static bool read_meter(void *state, struct reader *reader, struct sample *sample,
                       struct error *error)
{
    struct meter *meter = state;
    const int64_t joules =
        meter->sensors.count == 0 ? reader_peek_number(reader, CRAY_PATH) : ABSENT;

    if (joules != ABSENT) {
        report(sample,
               amount_per_second(amount_times(counter_advance(&meter->joules, joules), 10),
                                 sample->span),
               ENERGY_OF_NODE);
        return true;
    }
    if (meter->sensors.count == 0) {
        if (!find_sensors(&meter->sensors, reader))
            return reader_reject(reader, CRAY_PATH, "a count of joules", error);
        meter->deciwatts = ABSENT;
    }
    poll_sensors(meter, reader);
    if (meter->deciwatts == ABSENT)
        return reader_reject(reader, meter->sensors.paths[0], "a believable power1_average", error);
    report(sample, number_divide(meter->deciwatt_ms, meter->covered_ms),
           meter->sensors.kind == SENSOR_NODE     ? ENERGY_OF_NODE
           : meter->sensors.kind == SENSOR_MODULE ? ENERGY_OF_MODULES
                                                  : ENERGY_OF_PACKAGES);
    meter->deciwatt_ms = meter->covered_ms = 0;
    return true;
}

static void show_meter(const void *state)
{
    const struct meter *meter = state;

    if (meter->sensors.count == 0)
        source_show(counter_total(&meter->joules), "meter.cray.energy_j");
    else
        source_show(number_divide(meter->deciwatts, 10), "meter.power_w");
    for (size_t i = 0; i < meter->sensors.count; i++)
        source_show_text(meter->sensors.paths[i], "meter.sensor%zu", i);
}

static void close_meter(void *state)
{
    (void)state;
}

const struct source source_meter = {
    .name = "meter",
    .place = SOURCE_IN_CHILD,
    .state_size = sizeof(struct meter),
    .read = read_meter,
    .show = show_meter,
    .close = close_meter,
    .find_missing = find_missing,
    .poll_ms = poll_ms,
    .poll = poll_sensors,
};
