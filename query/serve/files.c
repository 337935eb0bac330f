/* Serves the dashboard's files, which hold no data and so need no identity. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "query/serve/exchange.h"

/* No other kind of file is served, whatever lies in the folder. */
static const char *const types[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".json", "application/json"},
    {".map", "application/json"},
    {".txt", "text/plain; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".ico", "image/x-icon"},
    {".woff2", "font/woff2"},
};

static const char *find_type(const char *path)
{
    const char *ending = strrchr(path, '.');

    if (*path != '/' || strstr(path, "/.") != NULL || ending == NULL)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(ending, types[i][0]) == 0)
            return types[i][1];
    }
    return NULL;
}

static int open_file(const char *folder, const char *path, struct stat *status)
{
    char *whole = memory_printf("%s%s", folder, path);
    const int fd = open(whole, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    free(whole);
    if (fd >= 0 &&
        (fstat(fd, status) != 0 || !S_ISREG(status->st_mode) || fcntl(fd, F_SETFL, 0) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

void files_answer(struct exchange *exchange)
{
    const bool is_top = strcmp(exchange->path, "/") == 0;
    const char *path = is_top ? "/index.html" : exchange->path;
    const char *type = find_type(path);
    struct stat status;

    if (!exchange_need_method(exchange, "GET"))
        return;

    const int fd = type != NULL ? open_file(exchange->site->web, path, &status) : -1;
    if (fd < 0) {
        exchange_refuse(exchange, MHD_HTTP_NOT_FOUND, "%s",
                        is_top ? "this server has no dashboard's files; its API is under /api/v1/"
                               : "there is no such page");
        return;
    }
    exchange->status = MHD_HTTP_OK;
    exchange->response = memory_check(MHD_create_response_from_fd64((uint64_t)status.st_size, fd));
    exchange_add_header(exchange, "Content-Type", type);
    exchange_add_header(exchange, "Cache-Control", "no-cache");
}
