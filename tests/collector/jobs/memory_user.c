/*
 * Uses memory in the ways that its arguments name, one after another.
 * Usage: memory_user [peak MIB | stream FILE | map FILE | wait MS]...
 * `peak` takes memory and gives it back, and `stream` reads a file once. `map` maps a file, which
 * a later `wait` scans again and again.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile const char *mapping;
static size_t mapped;

static long read_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *map(size_t size, int protection, int flags, int fd)
{
    void *memory = mmap(NULL, size, protection, flags, fd, 0);

    if (memory == MAP_FAILED)
        exit(EXIT_FAILURE);
    return memory;
}

static void peak(size_t size)
{
    char *memory = map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

    for (size_t i = 0; i < size; i += 4096)
        memory[i] = 1;
    usleep(200000);
    munmap(memory, size);
}

static void scan_until(long end_ms)
{
    do {
        const long began = read_ms();

        for (size_t i = 0; i < mapped; i += 4096)
            (void)mapping[i];
        if (read_ms() - began < 20)
            usleep(50000);
    } while (read_ms() < end_ms);
}

int main(int argc, char **argv)
{
    static char buffer[1 << 20];

    for (int i = 1; i + 1 < argc; i += 2) {
        const long number = strtol(argv[i + 1], NULL, 10);
        const int fd = open(argv[i + 1], O_RDONLY);

        if (strcmp(argv[i], "peak") == 0) {
            peak((size_t)number << 20);
        } else if (strcmp(argv[i], "wait") == 0) {
            scan_until(read_ms() + number);
        } else if (strcmp(argv[i], "map") == 0) {
            mapped = (size_t)lseek(fd, 0, SEEK_END);
            mapping = map(mapped, PROT_READ, MAP_SHARED, fd);
        } else if (fd < 0) {
            return EXIT_FAILURE;
        } else {
            while (read(fd, buffer, sizeof buffer) > 0)
                continue;
        }
    }
    return EXIT_SUCCESS;
}
