#include "lib/base/spill.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"

#define MOST_WAIT_MS SECOND_MS
#define MOST_BYTES (INT64_C(1) << 30)

enum stage { STAGE_PASSING, STAGE_SPILLING, STAGE_WAITING };

struct spill {
    FILE *out;
    int fd;
    enum stage stage;
    int64_t waited_ms;
    int file; /* while it is spilling */
    int64_t size;
};

/* Whether PIPE_BUF bytes can be written without a wait. */
static bool await_room(struct spill *spill)
{
    const int64_t start = clock_steady_ms();
    const int ready = poll(&(struct pollfd){.fd = spill->fd, .events = POLLOUT}, 1,
                           (int)number_max(MOST_WAIT_MS - spill->waited_ms, 0));

    spill->waited_ms += clock_steady_ms() - start;
    return ready != 0;
}

/* /tmp is often memory. */
static void begin_spilling(struct spill *spill)
{
    const char *folder = secure_getenv("TMPDIR");

    spill->file = open(folder != NULL ? folder : "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    spill->stage = spill->file >= 0 ? STAGE_SPILLING : STAGE_WAITING;
}

static void pass_on_file(struct spill *spill)
{
    char bytes[PIPE_BUF];

    for (int64_t done = 0, length; done < spill->size; done += length) {
        length =
            pread(spill->file, bytes, (size_t)number_min(sizeof bytes, spill->size - done), done);
        if (length <= 0) {
            log_say("cannot read the output back from its temporary file; it is incomplete");
            _exit(EXIT_FAILURE);
        }
        fwrite(bytes, 1, (size_t)length, spill->out);
    }
    close(spill->file);
    spill->stage = STAGE_WAITING;
}

static void put_piece(struct spill *spill, const char *bytes, size_t length)
{
    if (spill->stage == STAGE_PASSING && !await_room(spill))
        begin_spilling(spill);
    if (spill->stage == STAGE_SPILLING) {
        if (spill->size < MOST_BYTES && write(spill->file, bytes, length) == (ssize_t)length) {
            spill->size += (int64_t)length;
            return;
        }
        pass_on_file(spill);
    }
    fwrite(bytes, 1, length, spill->out);
    fflush(spill->out);
}

static ssize_t put(void *context, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length; done += PIPE_BUF)
        put_piece(context, bytes + done, length - done < PIPE_BUF ? length - done : PIPE_BUF);
    return (ssize_t)length;
}

static int finish(void *context)
{
    struct spill *spill = context;

    if (spill->stage == STAGE_SPILLING)
        pass_on_file(spill);
    free(spill);
    return 0;
}

FILE *spill_open(FILE *out, int fd)
{
    struct spill *spill = memory_zeroed(1, sizeof *spill);

    *spill = (struct spill){.out = out, .fd = fd};
    return memory_check(
        fopencookie(spill, "w", (cookie_io_functions_t){.write = put, .close = finish}));
}
