/* One port of a fabric adapter, once per epoch. */
#ifndef GRIDLOG_RECORD_KINDS_PORT_H
#define GRIDLOG_RECORD_KINDS_PORT_H

#include "lib/record/record.h"

#define PORT_NAME_MAX 72

/* clang-format off */
#define PORT_FIELDS(X) \
    X(PORT_PORT, port, TEXT(PORT_NAME_MAX), NONE, KEY, \
      "The adapter and the port's number, as in mlx5_0:1.") \
    X(PORT_ACTIVE, active, UP_TO(1), LEAST, OPTIONAL, \
      "1 if its link was active at the end of the interval.") \
    X(PORT_LINK_BYTES_PER_S, link_bytes_per_s, BYTES_PER_S, NEWEST, OPTIONAL, \
      "What its link can carry each way.") \
    X(PORT_RX_BYTES, rx_bytes, BYTES, SUM, OPTIONAL, \
      "Received.") \
    X(PORT_TX_BYTES, tx_bytes, BYTES, SUM, OPTIONAL, \
      "Sent.") \
    X(PORT_RX_PACKETS, rx_packets, COUNT, SUM, OPTIONAL, \
      "Packets received.") \
    X(PORT_TX_PACKETS, tx_packets, COUNT, SUM, OPTIONAL, \
      "Packets sent.") \
    X(PORT_ERRORS, errors, COUNT, SUM, OPTIONAL, \
      "Symbol, receive, integrity and overrun errors, link recoveries and losses of the link.") \
    X(PORT_DISCARDS, discards, COUNT, SUM, OPTIONAL, \
      "Packets that were not sent because the port was down or congested.")
/* clang-format on */

enum { PORT_FIELDS(FIELD_CONSTANT) PORT_FIELD_COUNT };

extern const struct kind kind_port;

#endif
