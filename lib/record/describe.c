/* describe-fields: prints the files that scripts/regenerate makes from the field tables. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/record/job_metrics.h"
#include "lib/record/kinds/node.h"
#include "lib/record/rollup.h"

static void print_rule(const struct kind *kind, size_t field_count, const char *start)
{
    static const char *const header[] = {"cluster", "host", "stream", "seq", "at", "span", NULL};

    printf("rule=%s:%sv=%%v:number%% "
           "kind=%%{\"type\":\"literal\",\"text\":\"%s\",\"name\":\"kind\"}%%",
           kind->name, start, kind->name);
    for (const char *const *key = header; *key != NULL; key++)
        printf(" %s=%%%s:word%%", *key, *key);
    for (size_t i = 0; i < field_count; i++)
        printf(" %s=%%%s:word%%", kind->fields[i].name, kind->fields[i].name);
    puts(" %rest:rest%");
}

static bool ends_layout(const struct kind *kind, size_t count)
{
    return count == kind->field_count || kind->fields[count].since != kind->fields[count - 1].since;
}

static void print_rulebase(void)
{
    puts("version=2\n"
         "# gridlog's lines, for liblognorm. Made from the field tables by scripts/regenerate.\n"
         "# Each layout that a kind has had has two rules: for a bare line, and for one behind a\n"
         "# syslog header or blank. Of those that match, liblognorm takes the one with most keys.\n"
         "# A line is whole only if its field `rest` is `end` or ends in ` end`.");
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        putchar('\n');
        for (size_t count = (*kind)->field_count; count > 0; count--) {
            if (!ends_layout(*kind, count))
                continue;
            print_rule(*kind, count, "");
            print_rule(*kind, count, "%-:string-to:v=%");
        }
    }
}

/* mdoc wants each sentence on a new line, and lines of under 80 bytes. */
static void print_prose(const char *text)
{
    size_t column = 0;

    for (const char *word = text; *word != '\0'; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");

        if (column > 0) {
            const bool breaks = column + length > 76 || word[-2] == '.';

            putchar(breaks ? '\n' : ' ');
            column = breaks ? 0 : column + 1;
        }
        column += fwrite(word, 1, length, stdout);
        word += length;
    }
    putchar('\n');
}

static void print_manual_entry(const struct field *field)
{
    printf(".It Cm %s Pq %s", field->name, field->unit);
    if (field->is_text)
        printf(", at most %d bytes", (int)field->limit);
    if (field->rollup != ROLLUP_NONE)
        printf(", %s", rollup_names[field->rollup]);
    if (field->need != FIELD_OPTIONAL)
        printf(", %s", field->need == FIELD_KEY ? "key" : "required");
    if (field->since > 0)
        printf(", since version %d", field->since);
    putchar('\n');
    print_prose(field->meaning);
}

static void print_manual(void)
{
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        printf(".Ss kind=%s\n", (*kind)->name);
        print_prose((*kind)->meaning);
        puts(".Bl -tag -width Ds");
        for (size_t i = 0; i < (*kind)->field_count; i++)
            print_manual_entry(&(*kind)->fields[i]);
        puts(".El");
    }
}

static void print_listing(void)
{
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        for (size_t i = 0; i < (*kind)->field_count; i++) {
            const struct field *field = &(*kind)->fields[i];

            printf("%s\t%s\t%s\t%s\n", (*kind)->name, field->name, field->unit,
                   rollup_names[field->rollup]);
        }
    }
}

static void print_job_manual(void)
{
    for (const struct job_metric *metric = job_metrics; metric->key != NULL; metric++)
        printf(".It Va %s Ta %s Ta %s Ta %s\n", metric->key,
               metric->series.key == NULL                     ? "no"
               : strcmp(metric->series.key, metric->key) == 0 ? "yes"
                                                              : metric->series.key,
               *metric->unit != '\0' ? metric->unit : "count", metric->title);
}

/* A member of a TypeScript object, whose value is a string. NULL prints none. */
static void print_member(const char *name, const char *text)
{
    if (text == NULL)
        return;
    printf(" %s: \"", name);
    for (; *text != '\0'; text++)
        printf("%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    printf("\",");
}

static void print_dashboard(void)
{
    puts("// The node and job metrics. Made from the field tables by scripts/regenerate.\n\n"
         "export const NODE_FIELDS = [");
    for (const struct field *field = kind_node.fields; field < kind_node.fields + NODE_FIELD_COUNT;
         field++) {
        if (field->is_text)
            continue;
        printf("  { name: \"%s\", unit: \"%s\",", field->name, field->unit);
        print_member("meaning", field->meaning);
        printf(" isSum: %s },\n", field->rollup == ROLLUP_SUM ? "true" : "false");
    }
    puts("];\n\nexport const JOB_FIGURES = [");
    for (const struct job_metric *metric = job_metrics; metric->key != NULL; metric++) {
        printf("  { key: \"%s\", unit: \"%s\",", metric->key, metric->unit);
        print_member("title", metric->title);
        print_member("series", metric->series.key);
        printf(" hasTile: %s },\n", metric->gauge != NULL ? "true" : "false");
    }
    puts("];");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } outputs[] = {{"rulebase", print_rulebase},
                   {"manual", print_manual},
                   {"job-manual", print_job_manual},
                   {"dashboard", print_dashboard},
                   {"listing", print_listing}};

    for (size_t i = 0; argc == 2 && i < sizeof outputs / sizeof *outputs; i++) {
        if (strcmp(argv[1], outputs[i].name) == 0) {
            outputs[i].print();
            return log_finish(EXIT_SUCCESS);
        }
    }
    log_say("usage: describe-fields rulebase|manual|job-manual|dashboard|listing");
    return EXIT_USAGE;
}
