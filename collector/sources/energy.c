/* The energy of each processor package and its memory, from RAPL's zones in powercap. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/folder.h"
#include "collector/sampler/source.h"

#define CLASS_PATH "/sys/class/powercap"
#define ZONE_PREFIX "intel-rapl:" /* AMD's too; intel-rapl-mmio repeats a package */
#define UJ_PER_DECIJOULE 100000

/* No zone draws more, so it cannot wrap twice within its range divided by this. */
#define MOST_WATTS 1000
#define UJ_PER_MS (MOST_WATTS * INT64_C(1000))
#define SHORTEST_PAUSE_MS 100
#define LATENESS_MS (5 * SECOND_MS)

struct zone {
    char id[32];
    int64_t package;
    bool is_dram;
    int64_t range_uj;
    struct kept_file file;
    int64_t total_uj; /* as last read */
    int64_t read_ms;
    int64_t used_uj; /* since the last sample, or ABSENT */
};

struct energy {
    VECTOR(struct zone) zones;
    unsigned topology_version;
};

static const char *find_missing(const struct reader *reader)
{
    return folder_has_subfolder(reader, CLASS_PATH, ZONE_PREFIX) ? NULL
                                                                 : "RAPL zone in " CLASS_PATH;
}

/* The N of a zone named `package-N` or `package-N-die-M`, or ABSENT. */
static int64_t package_of(const struct reader *reader, const char *id, int length)
{
    char name[64];
    const char *cursor = name;

    reader_peek(reader, name, sizeof name, CLASS_PATH "/%.*s/name", length, id);
    return scan_prefix(&cursor, "package-") ? scan_number(&cursor) : ABSENT;
}

/* On these, older kernels make a zone for each die, and all show the package's one counter. */
static bool mirrors_dies(const struct reader *reader)
{
    char text[128];

    reader_peek(reader, text, sizeof text, "/proc/cpuinfo");
    const char *vendor = scan_value(text, "vendor_id");
    return scan_prefix(&vendor, "AuthenticAMD") || scan_prefix(&vendor, "HygonGenuine");
}

static bool has_zone(const struct energy *energy, int64_t package, bool is_dram)
{
    for (size_t i = 0; i < energy->zones.count; i++) {
        if (energy->zones.items[i].package == package && energy->zones.items[i].is_dram == is_dram)
            return true;
    }
    return false;
}

/* `core` and `uncore` are parts of their package, and `psys` includes the packages. */
static void consider(struct energy *energy, const struct reader *reader, const char *id)
{
    const int top = (int)(strlen(ZONE_PREFIX) + strcspn(id + strlen(ZONE_PREFIX), ":"));
    struct zone zone = {.package = package_of(reader, id, top), .total_uj = ABSENT};
    char text[32];
    const char *cursor = text;

    reader_peek(reader, text, sizeof text, CLASS_PATH "/%s/name", id);
    zone.is_dram = scan_prefix(&cursor, "dram");
    if (zone.package == ABSENT || (id[top] != '\0' && !zone.is_dram))
        return;
    if (has_zone(energy, zone.package, zone.is_dram) && mirrors_dies(reader))
        return;
    zone.range_uj = reader_peek_number(reader, CLASS_PATH "/%s/max_energy_range_uj", id);
    snprintf(zone.id, sizeof zone.id, "%s", id);
    VECTOR_PUSH(&energy->zones, zone);
}

static void close_energy(void *state)
{
    struct energy *energy = state;

    for (size_t i = 0; i < energy->zones.count; i++)
        kept_file_close(&energy->zones.items[i].file);
    free(energy->zones.items);
    *energy = (struct energy){0};
}

static bool find_zones(struct energy *energy, const struct reader *reader, struct error *error)
{
    struct folder folder;

    if (!folder_open_rooted(&folder, reader, CLASS_PATH))
        return error_set(error, "cannot list %s" CLASS_PATH ": %s", reader->root, strerror(errno));
    for (const char *id; (id = folder_next(&folder)) != NULL;) {
        if (strncmp(id, ZONE_PREFIX, strlen(ZONE_PREFIX)) == 0)
            consider(energy, reader, id);
    }
    folder_close(&folder);
    return energy->zones.count > 0 || reader_reject(reader, CLASS_PATH, "a package's zone", error);
}

static int64_t safe_pause_ms(const struct zone *zone)
{
    return zone->range_uj > 0 ? number_max(zone->range_uj / UJ_PER_MS, SHORTEST_PAUSE_MS) : HOUR_MS;
}

/* A fall is a wrap, unless that would take more power than there is: then it is a restart. */
static int64_t rise_to(const struct zone *zone, int64_t total, int64_t elapsed_ms)
{
    if (total == ABSENT || zone->total_uj == ABSENT ||
        elapsed_ms > safe_pause_ms(zone) + LATENESS_MS)
        return ABSENT;

    const int64_t rise = total >= zone->total_uj
                             ? total - zone->total_uj
                             : amount_add(amount_less(zone->range_uj, zone->total_uj), total);
    return rise <= (elapsed_ms + SECOND_MS) * UJ_PER_MS ? rise : ABSENT;
}

static bool advance(struct zone *zone, struct reader *reader, struct error *error)
{
    char path[sizeof CLASS_PATH + sizeof zone->id + sizeof "/energy_uj"];

    snprintf(path, sizeof path, CLASS_PATH "/%s/energy_uj", zone->id);

    const char *text = reader_read_piece(reader, &zone->file, path, error);
    const int64_t total = text != NULL ? scan_number(&text) : ABSENT;
    const int64_t now = clock_steady_ms();
    zone->used_uj = amount_add(zone->used_uj, rise_to(zone, total, now - zone->read_ms));
    zone->total_uj = total;
    zone->read_ms = now;
    return text != NULL;
}

static int64_t poll_ms(const void *state)
{
    const struct energy *energy = state;
    int64_t pause = HOUR_MS;

    for (size_t i = 0; i < energy->zones.count; i++)
        pause = number_min(pause, safe_pause_ms(&energy->zones.items[i]));
    return pause;
}

static void poll_zones(void *state, struct reader *reader)
{
    struct energy *energy = state;
    struct error ignored; /* the next sample reports it */

    for (size_t i = 0; i < energy->zones.count; i++)
        advance(&energy->zones.items[i], reader, &ignored);
}

/* Over a package's dies, or with ABSENT over all packages. A package that used nothing is a gap. */
static int64_t sum_uj(const struct energy *energy, int64_t package, bool of_dram)
{
    int64_t sum = 0;

    for (size_t i = 0; i < energy->zones.count; i++) {
        const struct zone *zone = &energy->zones.items[i];

        if (zone->is_dram == of_dram && (package == ABSENT || zone->package == package))
            sum = amount_add(sum, zone->used_uj > 0 || of_dram ? zone->used_uj : ABSENT);
    }
    return sum;
}

static int64_t decijoules(int64_t uj)
{
    return uj > 0 ? number_divide(uj, UJ_PER_DECIJOULE) : ABSENT;
}

static void report(const struct energy *energy, struct sample *sample)
{
    int64_t all_uj = amount_add(sum_uj(energy, ABSENT, false), sum_uj(energy, ABSENT, true));

    for (size_t i = 0; i < sample->sockets.count; i++) {
        struct record *socket = &sample->sockets.items[i];
        const int64_t package = record_get(socket, SOCKET_SOCKET);

        record_set(socket, SOCKET_ENERGY_J, decijoules(sum_uj(energy, package, false)));
        record_set(socket, SOCKET_DRAM_ENERGY_J, decijoules(sum_uj(energy, package, true)));
        if (!has_zone(energy, package, false))
            all_uj = ABSENT;
    }
    record_set(&sample->node, NODE_POWER_W,
               number_divide(all_uj, (wide_int)sample->span * (UJ_PER_DECIJOULE / SECOND_MS)));
}

static bool read_energy(void *state, struct reader *reader, struct sample *sample,
                        struct error *error)
{
    struct energy *energy = state;

    /* A package's zones come and go with its CPUs. */
    if (energy->topology_version != sample->topology.version)
        close_energy(energy);
    energy->topology_version = sample->topology.version;
    if (energy->zones.count == 0 && !find_zones(energy, reader, error))
        return false;
    for (size_t i = 0; i < energy->zones.count; i++) {
        if (!advance(&energy->zones.items[i], reader, error))
            return false;
    }
    report(energy, sample);
    for (size_t i = 0; i < energy->zones.count; i++)
        energy->zones.items[i].used_uj = 0;
    return true;
}

static void show_energy(const void *state)
{
    const struct energy *energy = state;

    for (size_t i = 0; i < energy->zones.count; i++) {
        const struct zone *zone = &energy->zones.items[i];

        source_show_text(zone->is_dram ? "dram" : "package", "energy.%s.domain", zone->id);
        source_show(zone->package, "energy.%s.socket", zone->id);
        source_show(zone->total_uj, "energy.%s.energy_uj", zone->id);
        source_show(zone->range_uj, "energy.%s.range_uj", zone->id);
    }
    source_show(poll_ms(energy) * 1000, "energy.read_every_us");
}

const struct source source_energy = {
    .name = "energy",
    .needs = SOURCE_TOPOLOGY,
    .state_size = sizeof(struct energy),
    .read = read_energy,
    .show = show_energy,
    .close = close_energy,
    .find_missing = find_missing,
    .poll_ms = poll_ms,
    .poll = poll_zones,
};
