/* irrun run: feeds files to a network, and saves or describes what comes out. */
#include "cli/base/files.h"
#include "cli/base/pipeline.h"
#include "cli/commands.h"
#include "cli/formats/json.h"
#include "cli/input/model.h"
#include "cli/input/runners.h"
#include "cli/output/results.h"

#include <unistd.h>

/* A job from its start to its delivery. */
typedef struct slot {
    outcome run;
    bool ran;
    char *notes; /* held back, so that they come in the order of the jobs */
} slot;

typedef struct work {
    results *out;
    const sources *files;
    const runners *crew;
    slot *slots;
    int slot_count;
    bool *failed; /* by job */
    double start;
} work;

static void show_progress(int done, int total, double start) {
    static const char bar[] = "##############################";
    int width = sizeof bar - 1;
    fflush(stdout);
    fprintf(stderr, "\r[%-*.*s] %d/%d", width, (int)((int64_t)width * done / total), bar, done, total);
    if (done > 0)
        fprintf(stderr, ", %.0f s left", (seconds_now() - start) / done * (total - done));
}

static void hide_progress(void) {
    fputs("\r\033[K", stderr);
}

/* Free the outcome after a failure too. */
static bool infer(const work *self, int lane, int job, outcome *run) {
    const arguments *args = self->out->args;
    const irr_network *network = self->out->network;
    const sources *files = self->files;
    const char *subject =
        files->many || files->input_count == 1 ? sources_file(files, job, files->leading) : NULL;
    if (!feed_load(args, network, files, job, &run->inputs) ||
        !feed_fill_picture_info(args, network, &run->inputs))
        return false;
    runner *own = &self->crew->items[lane % self->crew->count];
    pthread_mutex_lock(&own->lock);
    irr_request_reset_state(own->request);
    bool ran = feed_bind(&run->inputs, own->request) &&
               succeeded_on(subject, irr_request_run(own->request)) &&
               outcome_take(run, own->request, self->slot_count > 1);
    pthread_mutex_unlock(&own->lock);
    if (self->slot_count > 1 && !draws_output(args))
        feed_drop_data(&run->inputs);
    return ran && results_interpret(self->out, run);
}

static void start_job(void *context, int lane, int job) {
    const work *self = context;
    slot *own = &self->slots[job % self->slot_count];
    size_t size;
    FILE *notes = checked(open_memstream(&own->notes, &size));
    notes_divert(notes);
    own->ran = !self->out->stopped && infer(self, lane, job, &own->run);
    notes_divert(NULL);
    fclose(notes);
}

static const char json_start[] = "{\"outputs\": [";

/* The JSON of many files is printed job by job, so that it takes no memory. A single job that fails prints
 * none. */
static bool deliver(const work *self, const slot *own, int job) {
    const sources *files = self->files;
    if (*(char *)checked(own->notes)) {
        fflush(stdout);
        fputs(own->notes, stderr);
    }
    char *entries;
    size_t size;
    FILE *list = checked(open_memstream(&entries, &size));
    bool delivered = own->ran && results_deliver(self->out, &own->run, job, list);
    fclose(list);
    if (self->out->args->json && (files->many || delivered))
        printf("%s%s%s", job == 0 ? json_start : "", (char *)checked(entries),
               files->many && isatty(STDOUT_FILENO) ? "\n" : "");
    free(entries);
    return delivered;
}

static void finish_job(void *context, int job) {
    const work *self = context;
    slot *own = &self->slots[job % self->slot_count];
    int total = self->files->job_count;
    bool has_bar = total > 1 && isatty(STDERR_FILENO);
    if (has_bar)
        hide_progress();
    self->failed[job] = self->out->stopped || !deliver(self, own, job);
    outcome_free(&own->run);
    free(own->notes);
    if (has_bar && job + 1 < total && !self->out->stopped)
        show_progress(job + 1, total, self->start);
}

static bool can_run_again(const sources *files, const frame *drawn) {
    for (int input = 0; input < files->input_count; input++) {
        const char *path = sources_file(files, drawn->job, input);
        if (!is_regular_file(path))
            return fail(
                "%s is on another scale than later frames, and %s cannot be read again; give --output-scale",
                drawn->path, path);
    }
    return true;
}

/* A dark frame cannot show that its values are in 0..255, but a later one does. */
static void redraw_stale_frames(const work *self) {
    results *out = self->out;
    for (int i = 0; i < out->frame_count; i++) {
        const frame *drawn = &out->frames[i];
        if (!frame_is_stale(out, drawn))
            continue;
        outcome run = {0};
        self->failed[drawn->job] |= !can_run_again(self->files, drawn) || !infer(self, 0, drawn->job, &run) ||
                                    !results_redraw(out, &run, drawn);
        outcome_free(&run);
    }
}

static void end_json(const sources *files, const bool *failed) {
    json_t *failures = json_array(), *left_out = json_array();
    for (int job = 0; job < files->job_count; job++)
        if (failed[job])
            json_array_append_new(failures, to_json_text(sources_file(files, job, files->leading)));
    for (int i = 0; i < files->left_out.count; i++)
        json_array_append_new(left_out, to_json_text(files->left_out.items[i]));
    fputs("], ", stdout);
    write_json_part(stdout, json_pack("{so so}", "failed", failures, "left_out", left_out));
    puts("}");
}

static bool run_jobs(results *out, const sources *files, const runners *crew) {
    bool *failed = allocate(files->job_count, sizeof *failed);
    double start = seconds_now();
    int window = crew->lanes > 1 ? 2 * crew->lanes : 1; /* so that one slow file holds no lane up */
    work shared = {out, files, crew, allocate(window, sizeof(slot)), window, failed, start};
    if (files->job_count > 1 && isatty(STDERR_FILENO))
        show_progress(0, files->job_count, start);
    pipeline_run(&(pipeline){files->job_count, crew->lanes, window, start_job, finish_job, &shared});
    redraw_stale_frames(&shared);
    free(shared.slots);
    int failures = 0;
    for (int job = 0; job < files->job_count; job++)
        failures += failed[job];
    if (!failures)
        results_note_idle_options(out);
    if (files->many && failures)
        note("%d of %d files failed", failures, files->job_count);
    else if (files->many)
        note("ran %d file%s in %.1f s", files->job_count, files->job_count == 1 ? "" : "s",
             seconds_now() - start);
    if (out->args->json && (files->many || !failures))
        end_json(files, failed);
    free(failed);
    return failures == 0;
}

/* Someone who gives these with arrays alone expects the channels or axes to be moved. */
static bool picture_options_act(const arguments *args, const sources *files) {
    bool has_layout = args->layout != LAYOUT_AUTO || (args->layouts.count > 0 && !args->batch);
    bool has_order = gives_setting(args, "reverse_input_channels"),
         has_resize = gives_setting(args, "resize_type");
    if (!has_resize && ((!has_order && !has_layout) || draws_output(args)))
        return true;
    for (int input = 0; input < files->input_count; input++)
        for (int i = 0; i < files->files[input].count; i++)
            if (!ends_with(files->files[input].items[i], ".npy"))
                return true;
    return fail("%s acts on pictures, and none is read or drawn; an .npy is fed as it is",
                has_resize  ? "--resize"
                : has_order ? "--bgr or --rgb"
                            : "--layout");
}

static bool all_inputs_given(const irr_network *network, const sources *files) {
    for (int i = 0; i < files->input_count; i++) {
        const irr_port_info *input = irr_network_input(network, i);
        if (!sources_file(files, 0, i) && !takes_picture_info(input))
            return fail("input '%s' of shape %s has no file; the network has %d inputs", input->name,
                        shape_text(&input->tensor).text, files->input_count);
    }
    return true;
}

static bool perform_run(const arguments *args) {
    irr_network *network = model_read(args, NULL);
    if (!network)
        return false;
    sources files;
    results out = {0};
    runners crew = {0};
    bool done = sources_find(args, network, &files) && all_inputs_given(network, &files) &&
                picture_options_act(args, &files) && results_prepare(args, network, &files, &out) &&
                runners_create(args, network, files.job_count, &crew) && run_jobs(&out, &files, &crew);
    runners_free(&crew);
    results_free(&out);
    sources_free(&files);
    irr_network_free(network);
    return done;
}

const command run_command = {
    "run", "NET.xml -i [NAME=]FILE ... [-o PATH] [--json | --csv]",
    "Runs the network on pictures or .npy files, and describes or saves its outputs.",
    "  irrun run classifier.xml -i cat.jpg --labels names.txt\n"
    "  irrun run detector.xml -i photos/ -o found/boxes.png\n"
    "  irrun run yolo11n_openvino_model/ -i photos/ --recursive --csv > found.csv\n"
    "  irrun run resnet.xml -i cat.jpg --rgb --mean 123.7,116.3,103.5 --scale 58.4,57.1,57.4\n"
    "  irrun run bert.xml -i ids=ids.npy -i mask=mask.npy -o out/\n",
    perform_run};
