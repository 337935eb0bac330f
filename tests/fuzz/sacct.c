/* A dump of sacct. It must read the same however it is cut, into lines that the centre takes. */
#include "lib/sacct/sacct.h"

#include "lib/base/text.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/line.h"
#include "tests/fuzz/fuzz.h"

struct reading {
    bool checks;
    uint64_t digest;
};

static void take(void *context, struct record *record)
{
    struct reading *reading = context;
    char line[LINE_SIZE];

    if (reading->checks)
        fuzz_check_record(record);
    record->seq = 1;
    reading->digest += text_hash(line, line_format(line, record));
}

/* 0 if the dump is refused. */
static uint64_t digest(const uint8_t *data, size_t size, size_t step)
{
    struct reading reading = {.checks = step == size};
    const struct sacct_options options = {
        .source = size % 2 == 0 ? SOURCE_IMPORT : SOURCE_SACCT,
        .host = "import",
        .cluster = "alpha",
        .overrides_cluster = size % 7 == 0,
        .dumped_at = size % 2 == 0 ? 0 : FUZZ_NOW,
        .doubts_zone = size % 3 == 0,
        .sink = take,
        .context = &reading,
    };
    struct sacct *reader = sacct_open(&options);
    struct error error;
    bool is_read = true;

    for (size_t done = 0; is_read && done < size; done += step)
        is_read = sacct_feed(reader, (const char *)data + done,
                             step < size - done ? step : size - done, &error);
    is_read = is_read && sacct_finish(reader, &error);
    sacct_close(reader);
    return is_read ? reading.digest : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    REQUIRE(digest(data, size, size) == digest(data, size, 1 + size % 13), "cut into pieces");
    return 0;
}
