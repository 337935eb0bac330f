/* gridlogd, the collector on every node. See gridlogd(8). */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/daemon/capabilities.h"
#include "collector/daemon/daemon.h"
#include "collector/daemon/probe.h"
#include "collector/daemon/verify/verify.h"
#include "lib/base/descriptors.h"
#include "lib/base/log.h"

static bool check_root(const char *root, struct error *error)
{
    const int fd = open(*root != '\0' ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_set(error, "--root: cannot use %s: %s", root, strerror(errno));
    close(fd);
    return true;
}

static bool run(const struct daemon_options *options, struct error *error)
{
    struct config config;

    if (!check_root(options->root, error) || !daemon_options_load_config(options, &config, error))
        return false;
    /* A large node has more files to keep open than the usual soft limit allows. */
    descriptors_raise_limit();
    if (!options->keeps_capabilities &&
        !privilege_keep_only(capabilities_find(&config, options->root), error))
        return false;
    if (options->probes) {
        probe_print(&config, options->root);
        return true;
    }
    if (options->verifies)
        return verify_print(&config, options->root, error);
    /* In a pipeline it ends with its reader, as any filter does. */
    if (strcmp(config.output, "stdout") != 0)
        signal(SIGPIPE, SIG_IGN);
    return daemon_run(options, &config, error);
}

int main(int argc, char **argv)
{
    const struct daemon_options options = daemon_options_parse(argc, argv);
    struct error error;

    if (!run(&options, &error)) {
        log_say("%s", error.message);
        return EXIT_FAILURE;
    }
    return log_finish(EXIT_SUCCESS);
}
