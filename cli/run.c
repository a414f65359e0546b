/* irrun run: feeds files to a network, and saves or describes what comes out. */
#include "cli/base/files.h"
#include "cli/commands.h"
#include "cli/formats/json.h"
#include "cli/input/model.h"
#include "cli/output/results.h"

#include <unistd.h>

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

/* Free the inputs after a failure too. */
static bool infer(const results *out, const sources *files, int job, irr_request *request, feed *inputs) {
    const char *subject =
        files->many || files->input_count == 1 ? sources_file(files, job, files->leading) : NULL;
    irr_request_reset_state(request);
    return feed_load(out->args, out->network, files, job, inputs) && feed_bind(inputs, request) &&
           succeeded_on(subject, irr_request_run(request));
}

static const char json_start[] = "{\"outputs\": [";

/* The JSON of many files is printed job by job, so that it takes no memory. A single job that fails prints
 * none. */
static bool run_job(results *out, const sources *files, int job, irr_request *request) {
    const char *source = files->many ? sources_file(files, job, files->leading) : NULL;
    feed inputs;
    bool ran = infer(out, files, job, request, &inputs);
    if (files->job_count > 1 && isatty(STDERR_FILENO))
        hide_progress();
    char *entries;
    size_t size;
    FILE *list = checked(open_memstream(&entries, &size));
    ran = ran && results_deliver(out, request, &inputs, job, source, list);
    fclose(list);
    if (out->args->json && (files->many || ran))
        printf("%s%s%s", job == 0 ? json_start : "", (char *)checked(entries),
               files->many && isatty(STDOUT_FILENO) ? "\n" : "");
    free(entries);
    feed_free(&inputs);
    return ran;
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
static void redraw_stale_frames(results *out, const sources *files, irr_request *request, bool *failed) {
    for (int i = 0; i < out->frame_count; i++) {
        const frame *drawn = &out->frames[i];
        if (!frame_is_stale(out, drawn))
            continue;
        feed inputs = {0};
        failed[drawn->job] |= !can_run_again(files, drawn) ||
                              !infer(out, files, drawn->job, request, &inputs) ||
                              !results_redraw(out, request, &inputs, drawn);
        feed_free(&inputs);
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

static bool run_jobs(results *out, const sources *files, irr_request *request) {
    bool *failed = allocate(files->job_count, sizeof *failed);
    double start = seconds_now();
    for (int job = 0; job < files->job_count; job++) {
        if (files->job_count > 1 && isatty(STDERR_FILENO) && !out->stopped)
            show_progress(job, files->job_count, start);
        failed[job] = out->stopped || !run_job(out, files, job, request);
    }
    redraw_stale_frames(out, files, request, failed);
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
    if ((!args->rgb && !has_layout) || draws_output(args))
        return true;
    for (int input = 0; input < files->input_count; input++)
        for (int i = 0; i < files->files[input].count; i++)
            if (!ends_with(files->files[input].items[i], ".npy"))
                return true;
    return fail("%s acts on pictures, and none is read or drawn; an .npy is fed as it is",
                args->rgb ? "--rgb" : "--layout");
}

static bool all_inputs_given(const irr_network *network, const sources *files) {
    for (int i = 0; i < files->input_count; i++) {
        const irr_port_info *input = irr_network_input(network, i);
        if (!sources_file(files, 0, i))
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
    irr_plan *plan = NULL;
    irr_request *request = NULL;
    bool done = sources_find(args, network, &files) && all_inputs_given(network, &files) &&
                picture_options_act(args, &files) && results_prepare(args, network, &out) &&
                succeeded(irr_plan_create(network, args->options, &plan)) &&
                succeeded(irr_request_create(plan, &request)) && run_jobs(&out, &files, request);
    irr_request_free(request);
    irr_plan_free(plan);
    results_free(&out);
    sources_free(&files);
    irr_network_free(network);
    return done;
}

const command run_command = {
    "run", "NET.xml -i [NAME=]FILE ... [-o PATH] [--json]",
    "Runs the network on pictures or .npy files, and describes or saves its outputs.",
    "  irrun run classifier.xml -i cat.jpg --labels names.txt\n"
    "  irrun run detector.xml -i photos/ -o found/boxes.png\n"
    "  irrun run resnet.xml -i cat.jpg --rgb --mean 123.7,116.3,103.5 --scale 58.4,57.1,57.4\n"
    "  irrun run bert.xml -i ids=ids.npy -i mask=mask.npy -o out/\n",
    perform_run};
