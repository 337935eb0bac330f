#include "collector/sources/opainfo.h"

#include <string.h>

#include "collector/sampler/counter.h"
#include "collector/sampler/scan.h"
#include "collector/sampler/vendor_tool.h"

#define MB 1000000
#define MOST_LINES 4096

/* `   22581581 MB Pkts:    5100825193` */
static void parse_traffic(const char *text, int64_t *bytes, int64_t *packets)
{
    const int64_t megabytes = scan_number(&text);

    if (scan_prefix(&text, " MB Pkts:")) {
        *bytes = amount_times(megabytes, MB);
        *packets = scan_number(&text);
    }
}

static void parse_line(struct opainfo *opainfo, const char *line)
{
    const char *text = line + strspn(line, " ");

    if (strstr(text, " PortGID:") != NULL || strstr(text, " PortGUID:") != NULL) {
        struct opainfo_port port = {"", ABSENT, ABSENT, ABSENT, ABSENT};

        snprintf(port.name, sizeof port.name, "%.*s", (int)strcspn(text, " "), text);
        VECTOR_PUSH(&opainfo->ports, port);
    } else if (opainfo->ports.count > 0) {
        struct opainfo_port *port = &opainfo->ports.items[opainfo->ports.count - 1];

        if (scan_prefix(&text, "Xmit Data:"))
            parse_traffic(text, &port->tx_bytes, &port->tx_packets);
        else if (scan_prefix(&text, "Recv Data:"))
            parse_traffic(text, &port->rx_bytes, &port->rx_packets);
    }
}

bool opainfo_run(struct opainfo *opainfo, struct error *error)
{
    struct vendor_tool tool;
    int count = 0;

    opainfo->ports.count = 0;
    if (!vendor_tool_start(&tool, "/usr/sbin", (const char *const[]){"opainfo", NULL}, error))
        return false;
    for (const char *line; (line = vendor_tool_read_line(&tool)) != NULL;) {
        if (++count > MOST_LINES) {
            vendor_tool_stop(&tool);
            return error_set(error, "opainfo printed more than %d lines", MOST_LINES);
        }
        parse_line(opainfo, line);
    }
    return vendor_tool_finish(&tool, error) &&
           (opainfo->ports.count > 0 ||
            error_set(error, "opainfo printed no port, but: %.200s", tool.line));
}

const struct opainfo_port *opainfo_find(const struct opainfo *opainfo, const char *name)
{
    for (size_t i = 0; i < opainfo->ports.count; i++) {
        if (strcmp(opainfo->ports.items[i].name, name) == 0)
            return &opainfo->ports.items[i];
    }
    return NULL;
}
