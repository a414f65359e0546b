/* irrun run: feeds files to a network, and saves or describes what comes out. */
#include "cli/commands.h"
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

static bool run_job(results *out, const sources *files, int job, irr_request *request, json_t *outputs) {
    bool progress = files->job_count > 1 && isatty(STDERR_FILENO);
    const char *source = files->many ? sources_file(files, job, files->leading) : NULL;
    feed inputs;
    irr_request_reset_state(request);
    bool ran = feed_load(out->args, out->network, files, job, &inputs) && feed_bind(&inputs, request) &&
               succeeded_on(source, irr_request_run(request));
    if (progress)
        hide_progress();
    ran = ran && results_deliver(out, request, &inputs, source, outputs);
    feed_free(&inputs);
    return ran;
}

static bool run_jobs(results *out, const sources *files, irr_request *request) {
    json_t *outputs = json_array(), *failed = json_array();
    int failures = 0;
    double start = seconds_now();
    for (int job = 0; job < files->job_count; job++) {
        if (files->job_count > 1 && isatty(STDERR_FILENO))
            show_progress(job, files->job_count, start);
        if (!run_job(out, files, job, request, outputs)) {
            failures++;
            json_array_append_new(failed, to_json_text(sources_file(files, job, files->leading)));
        }
    }
    if (files->many && failures)
        note("%d of %d files failed", failures, files->job_count);
    else if (files->many)
        note("ran %d file%s in %.1f s", files->job_count, files->job_count == 1 ? "" : "s",
             seconds_now() - start);
    if (out->args->json && (files->many || !failures))
        print_json(json_pack("{sO sO}", "outputs", outputs, "failed", failed));
    json_decref(outputs);
    json_decref(failed);
    return failures == 0;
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
                results_prepare(args, network, &out) &&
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
