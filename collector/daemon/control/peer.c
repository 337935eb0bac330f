#include "collector/daemon/control/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "collector/jobs/process.h"
#include "lib/base/clock.h"

int64_t peer_age_ms(int socket)
{
    struct timespec boot;
    struct process process;
    struct ucred peer;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return 0;

    /* The id is from the live kernel, so no root prefix applies. It is 0 from another namespace. */
    const int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const bool is_seen = proc >= 0 && process_read(proc, peer.pid, &process);
    if (proc >= 0)
        close(proc);
    if (!is_seen && peer.pid != 0 && kill(peer.pid, 0) != 0 && errno == ESRCH)
        return 0;
    clock_gettime(CLOCK_BOOTTIME, &boot);
    return boot.tv_sec * SECOND_MS - (is_seen ? process.started_ms : 0);
}
