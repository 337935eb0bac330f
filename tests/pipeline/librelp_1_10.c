/*
 * Preloaded, this gives librelp a fault of release 1.10 with OpenSSL: the end of any engine frees
 * the process's TLS context, and the next connection uses it.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

#include <librelp.h> /* needs size_t */

static bool is_context_freed;

relpRetVal relpEngineDestruct(relpEngine_t **engine)
{
    __typeof__(relpEngineDestruct) *real = dlsym(RTLD_NEXT, __func__);

    is_context_freed = true;
    return real(engine);
}

relpRetVal relpCltConnect(relpClt_t *client, int family, unsigned char *port, unsigned char *host)
{
    __typeof__(relpCltConnect) *real = dlsym(RTLD_NEXT, __func__);

    if (is_context_freed)
        abort();
    return real(client, family, port, host);
}
