/* The messages of the collector's control socket. See docs/control-protocol.md. */
#ifndef GRIDLOG_CONTROL_MESSAGE_H
#define GRIDLOG_CONTROL_MESSAGE_H

#include "lib/record/record.h"

#define MESSAGE_MAX_BYTES 2048
#define MESSAGE_MAX_PAIRS 64

#define VERB_TASK "task"
#define VERB_PUBLISHER "publisher"
#define VERB_SAMPLE "sample"
#define VERB_SUSPEND "suspend"
#define VERB_FLUSH "flush"
#define VERB_SYNC "sync"
#define VERB_OK "ok"
#define VERB_REFUSED "refused"

/* A message's bytes. */
struct packet {
    size_t length; /* past MESSAGE_MAX_BYTES if it did not fit */
    char bytes[MESSAGE_MAX_BYTES + 1];
};

/* A parsed message. It borrows its texts from the packet. */
struct message {
    const char *verb;
    size_t count;
    struct {
        const char *key;
        const char *value;
    } pairs[MESSAGE_MAX_PAIRS];
};

void packet_begin(struct packet *packet, const char *verb);

/* An absent or empty value adds nothing. */
void packet_add_text(struct packet *packet, const char *key, const char *text);
void packet_add_number(struct packet *packet, const char *key, int64_t number, int decimals);

/* Adds the record's cluster, host, time and fields, under the keys that they have in a line. */
void packet_add_record(struct packet *packet, const struct record *record);

/* Never waits. On failure errno says why. */
bool packet_send(const struct packet *packet, int fd);

/* Never waits. On failure errno says why: EAGAIN if none has come, EPIPE if none will. */
MUST_CHECK bool packet_receive(struct packet *packet, int fd);

/* Takes any bytes, and rewrites them in place. */
MUST_CHECK bool message_parse(struct message *message, struct packet *packet, struct error *error);

/* NULL if absent. */
const char *message_get(const struct message *message, const char *key);

/* The reverse of packet_add_record. It checks each value's limit, but not that any is there. */
MUST_CHECK bool message_get_record(const struct message *message, const struct kind *kind,
                                   struct record *record, struct error *error);

#endif
