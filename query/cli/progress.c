#include "query/cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"

#define QUIET_MS SECOND_MS
#define REDRAW_MS 200
#define REPRINT_MS (5 * SECOND_MS)

struct progress progress_begin(const char *unit)
{
    const int64_t now = clock_steady_ms();

    return (struct progress){.unit = unit, .began = now, .due = now + QUIET_MS};
}

void progress_update(struct progress *progress, const char *name, int64_t done, int64_t position,
                     int64_t size)
{
    const int64_t now = clock_steady_ms();
    char shown[41];
    char share[NUMBER_TEXT_SIZE] = "";

    if (now < progress->due)
        return;
    progress_clear(progress);
    progress->is_drawn = isatty(STDERR_FILENO);
    progress->due = now + (progress->is_drawn ? REDRAW_MS : REPRINT_MS);
    text_escape(shown, sizeof shown, basename(name), TEXT_FOR_TERMINAL);
    if (size > 0)
        snprintf(share, sizeof share, " %d%%,", (int)(100 * number_min(position, size) / size));
    fprintf(stderr, "%s:%s %" PRId64 " %s, %" PRId64 " a second%s", shown, share, done,
            progress->unit, done * SECOND_MS / (now - progress->began),
            progress->is_drawn ? "" : "\n");
}

void progress_clear(struct progress *progress)
{
    if (progress->is_drawn)
        fputs("\r\033[K", stderr);
    progress->is_drawn = false;
}
