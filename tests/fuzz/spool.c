/*
 * Files as a crash may leave them: the shipper's spool under spool/, and the archive with its
 * rotated files as archive.log*. Whatever the spool held, it must keep a new line.
 * The word "checksum" stands for that of the rest of its line. A segment whose number ends in 8 is
 * compressed as the shipper does it, and one in 9 is then damaged; any other .gz is as it came.
 */
#include "rsyslog-module/ship/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rsyslog-module/load/follower.h"
#include "rsyslog-module/ship/compress.h"
#include "rsyslog-module/ship/coverage.h"
#include "rsyslog-module/ship/period.h"
#include "tests/fuzz/fuzz.h"

#define SEAL "checksum "
#define CAPACITY 65536
#define FILLERS 3 /* close a segment */
#define FILLER_BYTES 3000
#define NEW_LINE "v=1 kind=new at=1790000040000 end"

/* Whether the last line from where sending resumes is the new one. */
static bool ends_in_new_line(struct spool *spool)
{
    struct cursor cursor = {.position = spool_bookmark(spool).settled};
    struct coverage *coverage = coverage_open(FUZZ_NOW, FUZZ_NOW + 2);
    struct raw_line record;
    int64_t at;
    bool is_new = false;

    for (struct raw_line line; spool_next(spool, &cursor, INT64_MAX, &line);) {
        if (period_find_record(line, &record, &at))
            coverage_add(coverage, record, at);
        is_new = line.length == strlen(NEW_LINE) && memcmp(line.bytes, NEW_LINE, line.length) == 0;
    }
    coverage_finish(coverage);
    coverage_report(coverage);
    coverage_close(coverage);
    return is_new;
}

static void damage_gzip(const char *plain, int64_t offset)
{
    char *path = memory_printf("%s" COMPRESS_SUFFIX, plain);
    const int fd = open(path, O_WRONLY | O_CLOEXEC);

    REQUIRE(fd >= 0 && pwrite(fd, "?", 1, offset) == 1, path);
    close(fd);
    free(path);
}

/* No mutation would make a sound gzip either. */
static void compress_some(const char *folder)
{
    extent_list segments = {0};
    struct error error;
    const bool is_listed = spool_dir_list(folder, &segments, &error);

    for (size_t i = 0; is_listed && i < segments.count; i++) {
        const int64_t start = segments.items[i].start;
        char *path = spool_dir_path(folder, start);
        const int64_t size = start % 10 >= 8 ? compress_file(path) : -1;

        if (size > 0 && start % 10 == 9)
            damage_gzip(path, start / 10 % size);
        free(path);
    }
    free(segments.items);
}

static void add_new_line(struct spool *spool)
{
    struct error error;

    REQUIRE(spool_add(spool, (struct raw_line){NEW_LINE, strlen(NEW_LINE)}, &error), error.message);
    REQUIRE(ends_in_new_line(spool), "before a restart");
}

static void try_spool(const char *root)
{
    char *folder = memory_printf("%s/spool", root);
    char filler[FILLER_BYTES];
    struct error error;

    memset(filler, 'x', sizeof filler);
    compress_some(folder);
    spool_dir_read_overrun(folder);

    struct spool *spool = spool_open(folder, CAPACITY, "gridlog-ship", &error);
    if (spool != NULL) {
        add_new_line(spool);
        for (int i = 0; i < FILLERS; i++)
            REQUIRE(spool_add(spool, (struct raw_line){filler, sizeof filler}, &error),
                    error.message);
        add_new_line(spool);
        spool_close(spool);
        spool = spool_open(folder, CAPACITY, "gridlog-ship", &error);
        REQUIRE(spool != NULL, error.message);
        REQUIRE(ends_in_new_line(spool), "after a restart");
        spool_close(spool);
    }
    free(folder);
}

static void follow(struct read_offset *place)
{
    struct follower *follower = follower_open(place);
    struct period period = {0};
    const char *origin;

    follower_begin(follower);
    for (struct raw_line line; follower_next(follower, &line, &origin);)
        period_add(&period, line);
    *place = follower_end(follower);
    follower_close(follower);
}

/* No mutation would get a checksum right. */
static char *seal(struct piece files)
{
    char *sealed = fuzz_copy(files);
    char *const end = sealed + files.length;
    char entry[SEGMENT_LONGEST_ENTRY];

    for (char *mark = sealed; (mark = memmem(mark, (size_t)(end - mark), SEAL, strlen(SEAL)));) {
        const char *line = mark + strlen(SEAL);
        const size_t length = strcspn(line, "\n");

        segment_encode(entry, (struct raw_line){line, length < SEGMENT_LONGEST_LINE ? length : 0});
        mark = mempcpy(mark, entry, strlen(SEAL));
    }
    return sealed;
}

/* A line "=====" is a stop of the loader, after which the files change. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct piece rest = {(const char *)data, size};
    const char *root = fuzz_fresh_folder();
    char *archive = memory_printf("%s/archive.log", root);
    struct read_offset place = {.path = archive};
    struct piece files;

    for (int stops = 0; stops < 3 && fuzz_split(&rest, "=====\n", &files); stops++) {
        char *sealed = seal(files);

        fuzz_write_files((struct piece){sealed, files.length});
        free(sealed);
        follow(&place);
    }
    try_spool(root);
    free(archive);
    return 0;
}
