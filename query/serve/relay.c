/* Sends a worker's answer to the client block by block, compressed if the client takes that. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/base/log.h"
#include "query/serve/exchange.h"

/* A worker stays until its reply is sent, so a client must keep up with this. */
#define LEAST_BYTES_PER_MS 256

struct relay {
    struct exchange *exchange;
    int channel;
    bool is_compressed, is_done;
    z_stream stream;   /* its input is the rest of the block, also without compression */
    int64_t handed_at; /* when the client was last given something */
    int64_t spare_ms;  /* how long it may still keep the worker waiting */
    struct worker_block block;
};

static void close_relay(void *context)
{
    struct relay *relay = context;

    if (relay->is_compressed)
        deflateEnd(&relay->stream);
    if (relay->channel >= 0)
        close(relay->channel);
    free(relay);
}

static bool receive(struct relay *relay)
{
    struct worker_block *block = &relay->block;

    worker_receive(relay->channel, block);
    if (block->type == BLOCK_FAILED)
        return false;
    relay->stream.next_in = (Bytef *)block->bytes;
    relay->stream.avail_in = (uInt)block->length;
    relay->spare_ms += (int64_t)block->length / LEAST_BYTES_PER_MS;
    return true;
}

/* Returns how many bytes it made of the block. */
static size_t convert(struct relay *relay, char *out, size_t room)
{
    z_stream *stream = &relay->stream;
    const bool is_last = relay->block.type == BLOCK_LAST;

    if (relay->is_compressed) {
        stream->next_out = (Bytef *)out;
        stream->avail_out = (uInt)room;
        relay->is_done = deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_END;
        return room - stream->avail_out;
    }
    room = room < stream->avail_in ? room : stream->avail_in;
    memcpy(out, stream->next_in, room);
    stream->next_in += room;
    stream->avail_in -= (uInt)room;
    relay->is_done = is_last && stream->avail_in == 0;
    return room;
}

/* An error closes the connection without the last chunk, so no client takes a part for all. */
static ssize_t read_body(void *context, uint64_t position, char *out, size_t room)
{
    struct relay *relay = context;
    size_t made = 0;

    (void)position;
    relay->spare_ms -= clock_steady_ms() - relay->handed_at;
    if (relay->spare_ms < 0 && !relay->is_done) {
        log_say("a reply to %s broke off: it was taken too slowly", relay->exchange->caller.name);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    exchange_set_stage(relay->exchange, STAGE_WORKING);
    while (made == 0 && !relay->is_done) {
        if (relay->stream.avail_in == 0 && relay->block.type == BLOCK_MORE && !receive(relay)) {
            log_say("a reply to %s broke off: %s", relay->exchange->caller.name,
                    relay->block.error.message);
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
        made = convert(relay, out, room);
    }
    exchange_set_stage(relay->exchange, STAGE_SENDING);
    relay->handed_at = clock_steady_ms();
    return made > 0 ? (ssize_t)made : MHD_CONTENT_READER_END_OF_STREAM;
}

bool relay_answer(struct exchange *exchange, const struct work *work, const char *type,
                  struct error *error)
{
    struct relay *relay = memory_zeroed(1, sizeof *relay);
    const struct worker_block *block = &relay->block;

    relay->exchange = exchange;
    relay->spare_ms = HTTP_SENDING_MS;
    relay->channel = worker_start(&exchange->site->fork_server, work);
    if (!receive(relay)) {
        *error = block->error;
        close_relay(relay);
        return false;
    }
    if (block->type == BLOCK_LAST) {
        char *body = memcpy(memory_zeroed(block->length, 1), block->bytes, block->length);

        exchange_give(exchange, MHD_HTTP_OK, type, body, block->length);
        close_relay(relay);
        return true;
    }
    relay->is_compressed = exchange_begin_gzip(exchange, &relay->stream);
    relay->handed_at = clock_steady_ms();
    exchange_give_response(exchange, MHD_HTTP_OK, type, relay->is_compressed,
                           MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, WORKER_BLOCK_BYTES,
                                                             read_body, relay, close_relay));
    return true;
}
