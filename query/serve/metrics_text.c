/* The lines of Prometheus's text format. */
#include "query/serve/metrics.h"

void metrics_put_family(FILE *out, const struct family *family)
{
    fprintf(out, "# HELP gridlog_%s %s\n# TYPE gridlog_%s %s\n", family->name, family->help,
            family->name, family->type);
}

static void put_quoted(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text != '\0'; text++) {
        if (strchr("\\\"\n", *text) != NULL)
            fputc('\\', out);
        fputc(*text == '\n' ? 'n' : *text, out);
    }
    fputc('"', out);
}

void metrics_begin_sample(FILE *out, const char *name, const char *cluster)
{
    fprintf(out, "gridlog_%s{cluster=", name);
    put_quoted(out, cluster);
}

void metrics_put_label(FILE *out, const char *name, const char *value)
{
    fprintf(out, ",%s=", name);
    put_quoted(out, value);
}
