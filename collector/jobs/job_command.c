/* Names what a job and its steps run, also if they end before their first sample. */
#include <stdio.h>
#include <string.h>

#include "collector/jobs/job.h"
#include "lib/record/launchers.h"

/* Each wait is twice the one before, so the program is seen unless it has a small part of the run.
 */
#define FIRST_LOOK_MS 100

void job_command_offer(struct command *command, const char *name, int64_t cpu_us)
{
    if (*name == '\0' ||
        (*command->name != '\0' && !launchers_prefer(name, cpu_us, command->name, command->cpu_us)))
        return;
    snprintf(command->name, sizeof command->name, "%s", name);
    command->cpu_us = cpu_us;
}

void job_command_take_busiest(struct job *job, struct step *step,
                              const struct step_processes *members)
{
    const struct process *busiest = &members->busiest;

    if (members->first_pid != 0)
        job_command_offer(&step->command, busiest->name,
                          amount_add(busiest->user_us, busiest->system_us));
    job_command_offer(&job->command, step->command.name, step->command.cpu_us);
}

/* It reads into a copy, so that nothing but the names differs from a job that was not looked at. */
static void look_at_step(struct job *job, struct step *step, int folder)
{
    struct job_context *context = job->looks.context;
    struct step_processes members = step->members;
    char name[sizeof "step_" + JOB_STEP_NAME_MAX];

    stpcpy(stpcpy(name, "step_"), step->name);
    process_count_begin(&context->processes, context->reader, &context->sample->topology);
    process_count_list(&context->processes, folder, name, &members);
    process_count_examine(&context->processes, &members);
    job_command_take_busiest(job, step, &members);
}

static void look(void *argument)
{
    struct job *job = argument;
    struct early_looks *looks = &job->looks;
    struct folder folder;

    if (job->is_closed || looks->wait_ms >= looks->context->sample->config->epoch_ms ||
        !job_open_folder(job, &looks->context->tree.layout, &folder))
        return;
    for (size_t i = 0; i < job->steps.count; i++) {
        if (!job->steps.items[i].has_ended)
            look_at_step(job, &job->steps.items[i], folder.fd);
    }
    folder_close(&folder);
    looks->wait_ms *= 2;
    loop_start_timer(looks->context->sample->loop, &looks->timer, looks->wait_ms);
}

void job_command_watch(struct job *job, struct job_context *context)
{
    if (job->looks.context != NULL || context->sample->loop == NULL)
        return;
    job->looks = (struct early_looks){{.expired = look, .context = job}, context, FIRST_LOOK_MS};
    loop_start_timer(context->sample->loop, &job->looks.timer, FIRST_LOOK_MS);
}

void job_command_stop(struct job *job)
{
    if (job->looks.context != NULL)
        loop_cancel_timer(job->looks.context->sample->loop, &job->looks.timer);
}
