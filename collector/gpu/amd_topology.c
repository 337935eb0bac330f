#include "collector/gpu/amd_topology.h"

#include <string.h>

#include "collector/gpu/amd_metrics.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"

#define FIRST_RENDER_MINOR 128
#define MOST_NODES 256

/* A partition's number is in the bits of the PCI function, or in those above the bus. */
#define BUS_AND_SLOT 0xfff8

/* One of the compute driver's. */
struct node {
    int64_t minor;
    int64_t address; /* of its PCI device */
    int64_t id;
};

bool amd_takes_class(const char *pci_class)
{
    return scan_prefix(&pci_class, "0x0380") || scan_prefix(&pci_class, "0x1200");
}

/* The render nodes of further partitions, in use or not, belong to no PCI device. */
static bool is_card(const struct reader *reader, unsigned minor)
{
    char text[16];

    reader_peek(reader, text, sizeof text, AMD_FILE, minor, "vendor");
    if (strcmp(text, "0x1002\n") != 0)
        return false;
    reader_peek(reader, text, sizeof text, AMD_FILE, minor, "class");
    return amd_takes_class(text);
}

bool amd_has_card(const struct reader *reader)
{
    struct folder folder;
    bool is_found = false;

    if (!folder_open_rooted(&folder, reader, "/sys/class/drm"))
        return false;
    for (const char *name; !is_found && (name = folder_next(&folder)) != NULL;)
        is_found = scan_prefix(&name, "renderD") && is_card(reader, (unsigned)scan_number(&name));
    folder_close(&folder);
    return is_found;
}

/* They are numbered without holes, and those of CPUs have no render node. */
static size_t read_nodes(const struct reader *reader, struct node nodes[MOST_NODES])
{
    static const char *const keys[] = {"drm_render_minor ", "domain ", "location_id "};
    size_t count = 0;

    for (int i = 0; i < MOST_NODES && reader_exists(reader, AMD_KFD_PATH "/topology/nodes/%d", i);
         i++) {
        char text[4096];
        int64_t values[3];

        reader_peek(reader, text, sizeof text, AMD_KFD_PATH "/topology/nodes/%d/properties", i);
        scan_keyed(text, 0, keys, values, 3);
        if (values[0] >= FIRST_RENDER_MINOR && values[0] < GPU_MINORS && values[2] != ABSENT)
            nodes[count++] = (struct node){
                values[0], (values[1] & UINT32_MAX) << 16 | (values[2] & BUS_AND_SLOT),
                reader_peek_number(reader, AMD_KFD_PATH "/topology/nodes/%d/gpu_id", i)};
    }
    return count;
}

static unsigned add(struct amd_gpu gpus[GPUS_MAX], unsigned count, struct amd_gpu gpu)
{
    if (count < GPUS_MAX)
        gpus[count] = gpu;
    return count + 1;
}

unsigned amd_find_gpus(const struct reader *reader, struct amd_gpu gpus[GPUS_MAX])
{
    struct node nodes[MOST_NODES];
    const struct node *const end = nodes + read_nodes(reader, nodes);
    unsigned count = 0;

    for (unsigned minor = FIRST_RENDER_MINOR; minor < GPU_MINORS; minor++) {
        const struct node *first = nodes;
        int parts = 1;

        if (!is_card(reader, minor))
            continue;
        while (first < end && first->minor != minor)
            first++;
        if (first == end) {
            count = add(gpus, count, (struct amd_gpu){minor, minor, -1, ABSENT});
            continue;
        }
        while (first + parts < end && parts < AMD_MOST_PARTITIONS &&
               first[parts].address == first->address &&
               !is_card(reader, (unsigned)first[parts].minor))
            parts++;
        for (int i = 0; i < parts; i++)
            count = add(
                gpus, count,
                (struct amd_gpu){(unsigned)first[i].minor, minor, parts > 1 ? i : -1, first[i].id});
    }
    return count;
}
