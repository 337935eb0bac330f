#include "lib/store/write/rejects.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

#define KEPT_LINES 10000
#define KEPT_BYTES 2400

static char *copy_for_store(const char *bytes, size_t length)
{
    char plain[KEPT_BYTES + 1];
    char escaped[TEXT_ESCAPED_SIZE(KEPT_BYTES)];
    size_t used = 0;

    for (size_t i = 0; i < length && used + 4 <= KEPT_BYTES; i++) {
        if (bytes[i] != '\0')
            plain[used++] = bytes[i];
        else
            used = (size_t)(stpcpy(plain + used, "\\x00") - plain);
    }
    plain[used] = '\0';
    text_escape(escaped, sizeof escaped, plain, TEXT_FOR_STORE);
    return memory_copy_text(escaped);
}

void rejects_add(rejects *pending, const char *line, size_t length, const char *origin,
                 const char *reason)
{
    VECTOR_PUSH(pending, (struct reject){(int64_t)(text_hash(line, length) >> 1),
                                         copy_for_store(origin, strlen(origin)),
                                         copy_for_store(reason, strlen(reason)),
                                         copy_for_store(line, length)});
}

void rejects_write(struct db *db, const rejects *pending)
{
    static const struct db_table table = {.name = "rejects",
                                          .columns = "digest, at, origin, reason, line"};
    const int64_t now = clock_wall_ms();
    struct db_bulk bulk = {0};

    if (pending->count == 0)
        return;
    for (size_t i = 0; i < pending->count; i++) {
        const struct reject *reject = &pending->items[i];

        db_bulk_add(&bulk, WITH(NUMBER(reject->digest), NUMBER(now), TEXT(reject->origin),
                                TEXT(reject->reason), TEXT(reject->line)));
    }
    db_lock_one(db, LOCK_REJECTS, 0);
    db_insert_missing(db, &table, &bulk);
    db_run(db, "DELETE FROM rejects WHERE id <= (SELECT max(id) FROM rejects) - ?1",
           WITH(NUMBER(KEPT_LINES)));
}

void rejects_clear(rejects *pending)
{
    for (size_t i = 0; i < pending->count; i++) {
        free(pending->items[i].origin);
        free(pending->items[i].reason);
        free(pending->items[i].line);
    }
    pending->count = 0;
}
