#include "collector/gpu/vendor.h"

#include <string.h>

#include "collector/sampler/folder.h"
#include "lib/base/memory.h"

#define PCI_PATH "/sys/bus/pci/devices"

extern const struct gpu_vendor gpu_vendor_amd, gpu_vendor_nvidia;

/* An NVIDIA chip beside Instinct cards is there for a display. */
static const struct gpu_vendor *const vendors[] = {&gpu_vendor_amd, &gpu_vendor_nvidia};

const struct gpu_vendor *gpu_vendor_find(const struct reader *reader)
{
    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        if (reader_exists(reader, "%s", vendors[i]->driver_path) &&
            (vendors[i]->has_card == NULL || vendors[i]->has_card(reader)))
            return vendors[i];
    }
    return NULL;
}

const char *gpu_vendor_find_missing(const struct reader *reader)
{
    static char paths[COUNT_OF(vendors) * NAME_MAX];
    char *end = paths;

    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        end = stpcpy(stpcpy(end, i > 0 ? " or " : ""), vendors[i]->driver_path);
    return gpu_vendor_find(reader) != NULL ? NULL : paths;
}

bool gpu_vendor_has_any_card(const struct reader *reader)
{
    bool is_found = gpu_vendor_find(reader) != NULL;
    struct folder folder;
    char id[16];
    char pci_class[16];

    if (is_found || !folder_open_rooted(&folder, reader, PCI_PATH))
        return is_found;
    for (const char *name; !is_found && (name = folder_next(&folder)) != NULL;) {
        reader_peek(reader, id, sizeof id, PCI_PATH "/%s/vendor", name);
        for (size_t i = 0; i < COUNT_OF(vendors); i++) {
            if (strcmp(id, vendors[i]->pci_id) != 0)
                continue;
            reader_peek(reader, pci_class, sizeof pci_class, PCI_PATH "/%s/class", name);
            is_found |= vendors[i]->takes_class == NULL || vendors[i]->takes_class(pci_class);
        }
    }
    folder_close(&folder);
    return is_found;
}
