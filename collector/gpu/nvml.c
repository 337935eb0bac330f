/* Reads NVIDIA's GPUs through NVML. */
#include <stdio.h>

#include "collector/gpu/nvml_api.h"
#include "collector/sampler/counter.h"
#include "lib/base/memory.h"

#define DEVICE_MAJOR 195

/* A failing card can report errors without end. */
#define MOST_EVENTS_AT_ONCE 1000

static bool has_gpm(const struct nvml *nvml, struct nvml_device *device)
{
    struct nvml_gpm_support support = {.version = NVML_GPM_VERSION};

    return nvml->gpm_get_support != NULL && nvml->gpm_new_sample != NULL &&
           nvml->gpm_free_sample != NULL && nvml->gpm_take_sample != NULL &&
           nvml->gpm_compare != NULL && nvml->gpm_get_support(device, &support) == NVML_OK &&
           support.is_supported != 0;
}

static bool open_nvml(void *state, const struct reader *reader, unsigned *count,
                      struct error *error)
{
    struct nvml *nvml = state;

    nvml->reader = reader;
    if (!nvml_load(nvml, error))
        return false;
    if (nvml->new_events == NULL || nvml->watch_events == NULL || nvml->next_event == NULL ||
        nvml->free_events == NULL || nvml->new_events(&nvml->events) != NVML_OK)
        nvml->events = NULL;

    const int status = nvml->get_count(count);
    if (status != NVML_OK)
        return error_set(error, "NVML finds no GPU: %s", nvml->explain(status));
    return *count > 0 || error_set(error, "NVML finds no GPU");
}

static const char *open_card(void *state, unsigned index, struct gpu_identity *identity)
{
    struct nvml *nvml = state;
    struct nvml_card *card = &nvml->cards[index];
    int status = nvml->get_device(index, &card->device);

    if (status == NVML_OK)
        status = nvml->get_uuid(card->device, identity->uuid, sizeof identity->uuid - 1);
    if (status == NVML_OK)
        status = nvml->get_minor(card->device, &identity->file.minor);
    if (status != NVML_OK)
        return nvml->explain(status);
    if (nvml->get_model(card->device, identity->model, sizeof identity->model - 1) != NVML_OK)
        *identity->model = '\0';
    identity->file.major = DEVICE_MAJOR;
    snprintf(identity->file.path, GPU_PATH_SIZE, "/dev/nvidia%u", identity->file.minor);
    card->minor = identity->file.minor;
    card->has_gpm = has_gpm(nvml, card->device);
    card->has_events = nvml->events != NULL &&
                       nvml->watch_events(card->device, NVML_XID_EVENT, nvml->events) == NVML_OK;
    nvml->card_count = index + 1;
    return NULL;
}

/* The cards have one queue of events. */
static void take_events(struct nvml *nvml)
{
    struct nvml_event event;

    for (int taken = 0; nvml->events != NULL && taken < MOST_EVENTS_AT_ONCE &&
                        nvml->next_event(nvml->events, &event, 0) == NVML_OK;
         taken++) {
        for (unsigned i = 0; i < nvml->card_count && event.type == NVML_XID_EVENT; i++) {
            struct gpu_xids *xids = &nvml->cards[i].xids;
            const int64_t code = nvml_amount(event.xid);

            if (nvml->cards[i].device != event.device)
                continue;
            xids->count++;
            xids->faults += gpu_xid_is_fault(code);
            if (gpu_xid_is_fault(code) || xids->faults == 0)
                xids->code = code;
        }
    }
}

static void poll_card(void *state, unsigned index, struct gpu_poll *poll)
{
    static const unsigned masks[GPU_THROTTLES] = {NVML_POWER_CAP, NVML_TOO_HOT, NVML_POWER_BRAKE};
    struct nvml *nvml = state;
    struct nvml_use use;
    unsigned milliwatts;
    unsigned long long reasons;

    if (nvml->get_use(nvml->cards[index].device, &use) == NVML_OK)
        poll->busy_pct = use.gpu_pct;
    if (nvml->get_milliwatts(nvml->cards[index].device, &milliwatts) == NVML_OK)
        poll->milliwatts = milliwatts;
    if (nvml->get_throttling != NULL &&
        nvml->get_throttling(nvml->cards[index].device, &reasons) == NVML_OK) {
        for (int i = 0; i < GPU_THROTTLES; i++)
            poll->is_throttled[i] = (reasons & masks[i]) != 0;
    }
    take_events(nvml);
}

static int64_t read_nvlink(const struct nvml *nvml, const struct nvml_card *card)
{
    struct nvml_field fields[] = {{.id = NVML_FIELD_NVLINK_TX_KIB, .scope = NVML_ALL_LINKS},
                                  {.id = NVML_FIELD_NVLINK_RX_KIB, .scope = NVML_ALL_LINKS}};
    int64_t kib = 0;

    if (nvml->get_fields == NULL || nvml->get_fields(card->device, 2, fields) != NVML_OK)
        return ABSENT;
    for (int i = 0; i < 2; i++)
        kib =
            amount_add(kib, fields[i].status == NVML_OK && fields[i].type == NVML_UNSIGNED_LONG_LONG
                                ? nvml_amount(fields[i].value)
                                : ABSENT);
    return amount_times(kib, 1024);
}

static void read_health(const struct nvml *nvml, struct nvml_card *card,
                        struct gpu_reading *reading)
{
    unsigned long long errors;

    if (nvml->get_ecc_errors != NULL &&
        nvml->get_ecc_errors(card->device, NVML_UNCORRECTED, NVML_SINCE_LOADING, &errors) ==
            NVML_OK)
        reading->ecc_errors = nvml_amount(errors);
    if (!card->has_events)
        return;
    record_set(&reading->line, GPU_XIDS, card->xids.count);
    record_set(&reading->line, GPU_XID, card->xids.count > 0 ? card->xids.code : ABSENT);
    reading->faults = card->xids.faults;
    card->xids = (struct gpu_xids){0};
}

static const char *read_card(void *state, unsigned index, int64_t span, struct gpu_reading *reading)
{
    struct nvml *nvml = state;
    struct nvml_card *card = &nvml->cards[index];
    unsigned value;
    unsigned pending;
    unsigned long long total;

    if (nvml->get_mig != NULL && nvml->get_mig(card->device, &value, &pending) == NVML_OK)
        record_set(&reading->line, GPU_MIG, value != 0);
    if (nvml->get_temperature != NULL &&
        nvml->get_temperature(card->device, NVML_DIE_SENSOR, &value) == NVML_OK)
        record_set(&reading->line, GPU_TEMPERATURE_C, value);
    /* Cards before Volta count no energy. */
    reading->counts_energy =
        nvml->get_millijoules != NULL && nvml->get_millijoules(card->device, &total) == NVML_OK;
    reading->millijoules = reading->counts_energy ? nvml_amount(total) : ABSENT;
    nvml_read_gpm(nvml, card, GPU_NO_INSTANCE, span, &reading->line);
    reading->has_activity = card->gpm[0].has_earlier;
    reading->link_bytes = read_nvlink(nvml, card);
    read_health(nvml, card, reading);

    /* This is the one call that every working card answers. */
    const int status = nvml_read_memory(nvml, card->device, &reading->line);
    return status == NVML_OK || status == NVML_UNSUPPORTED ? NULL : nvml->explain(status);
}

static void close_nvml(void *state)
{
    const struct nvml *nvml = state;

    for (const struct nvml_card *card = nvml->cards; card < nvml->cards + nvml->card_count;
         card++) {
        for (size_t i = 0; i < 2 * COUNT_OF(card->gpm); i++) {
            if (card->gpm[i / 2].samples[i % 2] != NULL)
                nvml->gpm_free_sample(card->gpm[i / 2].samples[i % 2]);
        }
    }
    if (nvml->events != NULL)
        nvml->free_events(nvml->events);
    if (nvml->is_started)
        nvml->stop();
}

const struct gpu_vendor gpu_vendor_nvidia = {
    .name = "NVML",
    .driver_path = "/proc/driver/nvidia",
    .pci_id = "0x10de\n",
    .state_size = sizeof(struct nvml),
    .open = open_nvml,
    .open_card = open_card,
    .read = read_card,
    .poll = poll_card,
    .read_instances = nvml_read_instances,
    .list_processes = nvml_list_processes,
    .close = close_nvml,
};
