#include "lib/analysis/parts/part_table.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

struct sample_choice part_table_choose(const struct part_table *table,
                                       int fields[RECORD_MAX_FIELDS], size_t extra)
{
    size_t count = extra;

    for (size_t i = 0; i < table->kind->field_count; i++) {
        if (table->kind->fields[i].need == FIELD_KEY)
            fields[count++] = (int)i;
    }
    for (size_t i = 0; i < table->metric_count; i++)
        fields[count++] = table->metrics[i].field;
    return (struct sample_choice){table->kind, fields, count, .host = ABSENT};
}

static int compare_keys(const struct record *a, const struct record *b)
{
    int order = 0;

    for (int i = 0; i < (int)a->kind->field_count && order == 0; i++) {
        if (a->kind->fields[i].need != FIELD_KEY)
            continue;
        order = a->kind->fields[i].is_text ? strverscmp(text_or_empty(record_get_text(a, i)),
                                                        text_or_empty(record_get_text(b, i)))
                                           : number_compare(record_get(a, i), record_get(b, i));
    }
    return order;
}

struct part *part_table_find(struct part_table *table, int64_t host, const struct record *sample)
{
    size_t low = 0;

    for (size_t high = table->parts.count; low < high;) {
        const size_t middle = (low + high) / 2;
        struct part *part = table->parts.items[middle];
        const int order = part->host != host ? number_compare(part->host, host)
                                             : compare_keys(part->first, sample);

        if (order == 0)
            return part;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }

    struct part *part = memory_zeroed(1, sizeof *part);
    part->host = host;
    part->first = record_copy(sample);
    VECTOR_PUSH(&table->parts, part);
    memmove((void *)(table->parts.items + low + 1), (void *)(table->parts.items + low),
            (table->parts.count - 1 - low) * sizeof(struct part *));
    table->parts.items[low] = part;
    return part;
}

void part_table_add(const struct part_table *table, struct part *part, size_t bucket,
                    const struct record *sample, int64_t ms)
{
    if (part->cells == NULL) {
        part->samples = memory_zeroed(table->bucket_count, sizeof *part->samples);
        part->cells = memory_zeroed(table->bucket_count * table->metric_count, sizeof *part->cells);
    }
    part->samples[bucket]++;
    part->covered_ms = number_min(part->covered_ms + number_min(ms, TIME_MAX_MS), TIME_MAX_MS);
    for (size_t i = 0; i < table->metric_count; i++) {
        const struct part_metric *metric = &table->metrics[i];

        rollup_add(&part->cells[bucket * table->metric_count + i], metric->rollup,
                   record_get(sample, metric->field),
                   metric->rollup == ROLLUP_NEWEST ? sample->at : number_max(ms, 1));
    }
}

int64_t part_table_get(const struct part_table *table, const struct part *part, size_t bucket,
                       size_t metric)
{
    return part->cells != NULL ? rollup_result(&part->cells[bucket * table->metric_count + metric],
                                               table->metrics[metric].rollup)
                               : ABSENT;
}

static int compare_names(const void *left, const void *right)
{
    const struct part *a = *(const struct part *const *)left;
    const struct part *b = *(const struct part *const *)right;
    int order = strverscmp(text_or_empty(a->host_name), text_or_empty(b->host_name));

    order = order != 0 ? order : strcmp(text_or_empty(a->cluster), text_or_empty(b->cluster));
    return order != 0 ? order : compare_keys(a->first, b->first);
}

void part_table_sort(struct part_table *table)
{
    VECTOR_SORT(&table->parts, compare_names);
}

void part_table_free(struct part_table *table)
{
    for (size_t i = 0; i < table->parts.count; i++) {
        free(table->parts.items[i]->first);
        free(table->parts.items[i]->samples);
        free(table->parts.items[i]->cells);
        free(table->parts.items[i]);
    }
    free((void *)table->parts.items);
}
