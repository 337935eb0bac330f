#include "collector/daemon/probe.h"

#include <stdio.h>
#include <stdlib.h>

#include "collector/sampler/source.h"

static void probe_one(const struct source *source, void *state, struct reader *reader,
                      struct sample *sample)
{
    struct error error;

    /* If this source hangs, the output so far shows which one it is. */
    fflush(stdout);

    const char *missing = source->find_missing != NULL ? source->find_missing(reader) : NULL;
    if (missing != NULL) {
        error_set(&error, "missing: there is no %s", missing);
        source_show_text(error.message, "source.%s", source->name);
    } else if (source->read(state, reader, sample, &error)) {
        source_show_text("found", "source.%s", source->name);
        if (source->show != NULL)
            source->show(state);
    } else {
        error_wrap(&error, "missing");
        source_show_text(error.message, "source.%s", source->name);
    }
}

void probe_print(const struct config *config, const char *root)
{
    struct reader reader = {.root = root};
    struct sample sample = {.config = config};
    VECTOR(void *) states = {0}; /* all kept to the end, for the sources that need their data */

    sample_begin(&sample, ABSENT, ABSENT);
    for (size_t i = 0; sources[i] != NULL; i++) {
        VECTOR_PUSH(&states, memory_zeroed(1, sources[i]->state_size));
        if (source_mode_for(config, sources[i]) == SOURCE_MODE_DISABLED)
            source_show_text("disabled", "source.%s", sources[i]->name);
        else
            probe_one(sources[i], states.items[i], &reader, &sample);
    }
    for (size_t i = 0; i < states.count; i++) {
        sources[i]->close(states.items[i]);
        free(states.items[i]);
    }
    free(states.items);
    sample_release(&sample);
    reader_release(&reader);
}
