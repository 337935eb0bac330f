/* Formats numbers with their units, for use in sentences. Each gives `-` for NAN. */
#ifndef GRIDLOG_ANALYSIS_QUANTITY_H
#define GRIDLOG_ANALYSIS_QUANTITY_H

/* Returned by value, so that one printf can take several. */
struct quantity {
    char text[80];
};

/* To about three digits: 0.25, 12.3, 7,219. */
struct quantity quantity_number(double number);

/* 1 core, 2.5 cores. */
struct quantity quantity_count(double number, const char *noun);

/* Hours of a resource such as "core", in a unit that shows them: 2.5 core-hours, 9 core-seconds. */
struct quantity quantity_hours(double hours, const char *resource);

struct quantity quantity_percent(double percent);
struct quantity quantity_bytes(double bytes);
struct quantity quantity_seconds(double seconds);

/* With a decimal prefix: 850 W, 7.3 kW. */
struct quantity quantity_scaled(double number, const char *unit);

#endif
