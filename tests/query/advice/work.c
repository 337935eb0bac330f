/*
 * A job that does a fixed amount of work. Usage: work ACTION NUMBER ...
 *   spin S    computes for S seconds of CPU time       share S   the same, among OpenMP's threads
 *   spike M   takes M MiB, and gives them back         hold M    takes M MiB
 *   write M   writes M MiB to $DATA                    scan N    maps $DATA, and reads it N times
 *   read N    streams $DATA N times                    nap S     sleeps
 * Built with -DWITH_MPI, its ranks also add up their numbers after each action.
 */
#include <fcntl.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define MIB (1L << 20)
#define PAGE 4096

static char buffer[MIB];

static void require(int condition)
{
    if (!condition)
        exit(EXIT_FAILURE);
}

static double read_cpu_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void spin(double seconds)
{
    for (const double end = read_cpu_time() + seconds; read_cpu_time() < end;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

static void take(double mebibytes, int keeps)
{
    const size_t size = (size_t)mebibytes * MIB;
    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    require(memory != MAP_FAILED && (keeps || munmap(memory, size) == 0));
}

static int open_data(int flags)
{
    const char *path = getenv("DATA");
    const int file = path != NULL ? open(path, flags, 0600) : -1;

    require(file >= 0);
    return file;
}

static void write_data(int mebibytes)
{
    const int file = open_data(O_WRONLY | O_CREAT | O_TRUNC);

    for (int i = 0; i < mebibytes; i++)
        require(write(file, buffer, MIB) == MIB);
    close(file);
}

static void scan_data(int times)
{
    const int file = open_data(O_RDONLY);
    const off_t size = lseek(file, 0, SEEK_END);
    const volatile char *data = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, file, 0);

    require(data != MAP_FAILED);
    for (int i = 0; i < times; i++) {
        for (off_t at = 0; at < size; at += PAGE)
            (void)data[at];
        spin(0.1);
    }
}

static void read_data(int times)
{
    for (int i = 0; i < times; i++) {
        const int file = open_data(O_RDONLY);

        while (read(file, buffer, MIB) > 0)
            continue;
        close(file);
    }
}

static void act(const char *action, double number)
{
    if (strcmp(action, "spin") == 0) {
        spin(number);
    } else if (strcmp(action, "share") == 0) {
#pragma omp parallel
        spin(number / omp_get_num_threads());
    } else if (strcmp(action, "spike") == 0 || strcmp(action, "hold") == 0) {
        take(number, *action == 'h');
    } else if (strcmp(action, "write") == 0) {
        write_data((int)number);
    } else if (strcmp(action, "scan") == 0) {
        scan_data((int)number);
    } else if (strcmp(action, "read") == 0) {
        read_data((int)number);
    } else {
        require(strcmp(action, "nap") == 0 && usleep((useconds_t)(1e6 * number)) == 0);
    }
}

int main(int argc, char **argv)
{
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    for (int i = 1; i + 1 < argc; i += 2) {
        act(argv[i], strtod(argv[i + 1], NULL));
#ifdef WITH_MPI
        MPI_Allreduce(MPI_IN_PLACE, &(int){i}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
#endif
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return EXIT_SUCCESS;
}
