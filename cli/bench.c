/* irrun bench: latency and throughput, in the words of OpenVINO's benchmark_app. */
#include "cli/commands.h"
#include "cli/input/feed.h"
#include "cli/input/model.h"
#include "cli/output/nodes.h"
#include "cli/output/timing.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#define DEFAULT_SECONDS 3.0
#define LONGEST_WARM_UP 0.2
#define LONGEST_PROFILE 1.0

typedef struct benchmark {
    feed inputs;
    irr_plan *plan;
    irr_request **requests;
    int request_count;
    int64_t frames; /* in one run */
    double load_seconds;
    peaks peak;
    timing first, steady;
    irr_report *profile;
} benchmark;

static bool wants_throughput(const arguments *args) {
    return args->hint >= HINT_THROUGHPUT;
}

/* Each request brings the thread that runs it, so the pool gets only the rest of -j. */
static bool share_out_threads(const arguments *args, benchmark *self) {
    int threads = args->threads ? args->threads : irr_default_threads();
    int requests =
        args->streams && (!args->requests || args->streams < args->requests) ? args->streams : args->requests;
    requests = requests ? requests : wants_throughput(args) ? threads : 1;
    self->request_count = args->api == API_SYNC ? 1 : requests;
    int pool_size = threads > self->request_count ? threads - self->request_count + 1 : 1;
    return succeeded(irr_options_set(args->options, IRR_OPTION_THREADS, pool_size));
}

/* The size of an axis N, else of the first input's axis 0, unless that is named otherwise or is a picture's.
 */
static int64_t count_frames(const arguments *args, const irr_network *network, const feed *inputs) {
    for (int i = 0; i < inputs->count; i++) {
        irr_port_info input = model_input(args, network, i);
        if (strchr(input.axes, 'N'))
            return inputs->tensors[i].dims[strcspn(input.axes, "N")];
    }
    if (args->batch && !args->shapes.count && !args->data_shapes.count)
        return args->batch;
    const irr_tensor *first = inputs->tensors;
    if (inputs->count == 0 || first->rank < 2)
        return 1;
    irr_picture_axes shape;
    char letter = model_input(args, network, 0).axes[0];
    bool is_one_picture = first->rank == 3 ? irr_find_picture_axes(first, "", &shape)
                                           : first->rank == 2 && inputs->original.pixels;
    return is_one_picture || isalpha((unsigned char)letter) ? 1 : first->dims[0];
}

static bool load(const arguments *args, benchmark *self) {
    double start = seconds_now();
    irr_network *network = model_read(args, NULL);
    self->load_seconds = seconds_now() - start;
    bool loaded = network && feed_load_first(args, network, &self->inputs) && share_out_threads(args, self);
    start = seconds_now();
    loaded = loaded && succeeded(irr_plan_create(network, args->options, &self->plan));
    self->load_seconds += seconds_now() - start;
    loaded = loaded && feed_make_up(args, network, &self->inputs);
    self->frames = loaded ? count_frames(args, network, &self->inputs) : 0;
    irr_network_free(network);
    self->requests = allocate(self->request_count, sizeof(irr_request *));
    for (int i = 0; loaded && i < self->request_count; i++)
        loaded = succeeded(irr_request_create(self->plan, &self->requests[i])) &&
                 feed_bind(&self->inputs, self->requests[i]);
    return loaded;
}

static bool time_runs(const arguments *args, benchmark *self) {
    goal target = {args->seconds > 0 || args->iterations ? args->seconds : DEFAULT_SECONDS, args->iterations,
                   args->percentile};
    goal warm_up = {fmin(target.seconds / 10, LONGEST_WARM_UP), .runs = self->request_count};
    if (args->no_warm_up) {
        bool timed = measure(self->requests, self->request_count, target, &self->steady);
        self->first.duration = self->steady.first;
        return timed;
    }
    if (!measure(self->requests, 1, (goal){.runs = 1}, &self->first))
        return false;
    bool already_warm = self->first.duration > LONGEST_WARM_UP && self->request_count == 1;
    return (already_warm || measure(self->requests, self->request_count, warm_up, &self->steady)) &&
           measure(self->requests, self->request_count, target, &self->steady);
}

/* In runs of its own, so that timing the nodes does not slow the headline figures. */
static bool profile(const arguments *args, benchmark *self) {
    if (!args->counters && !args->trace)
        return true;
    timing ignored;
    irr_request_profile(self->requests[0], 1);
    if (!measure(self->requests, 1, (goal){fmin(self->steady.duration / 2, LONGEST_PROFILE), .runs = 1},
                 &ignored) ||
        !succeeded(irr_request_report(self->requests[0], &self->profile)))
        return false;
    if (args->counters)
        self->peak = measure_peaks(self->plan, self->profile);
    return !args->trace || write_trace(args->trace, self->profile);
}

static int thread_count(const benchmark *self) {
    return irr_plan_threads(self->plan) + self->request_count - 1;
}

static double frames_per_second(const benchmark *self) {
    return (double)self->frames * (double)self->steady.runs / self->steady.duration;
}

static void print_time(const char *label, double seconds) {
    printf("%-17s %.*f ms\n", label, seconds < 1e-3 ? 4 : 2, 1e3 * seconds);
}

static void print_results(const arguments *args, const benchmark *self) {
    if (args->counters) {
        print_node_table(self->profile, &self->peak);
        putchar('\n');
    }
    printf("%-18s%d on %s, %d request%s at a time\n", "Threads:", thread_count(self),
           irr_plan_isa(self->plan), self->request_count, self->request_count == 1 ? "" : "s");
    print_time("Read and plan:", self->load_seconds);
    print_time("First inference:", self->first.duration);
    printf("%-18s%" PRId64 " iterations\n", "Count:", self->steady.runs);
    print_time("Duration:", self->steady.duration);
    print_time("Latency:", args->percentile ? self->steady.percentile : self->steady.median);
    if (args->percentile) {
        short_text label;
        snprintf(label.text, sizeof label.text, "   %d percentile:", args->percentile);
        print_time(label.text, self->steady.percentile);
    }
    print_time("   Median:", self->steady.median);
    print_time("   Average:", self->steady.mean);
    print_time("   Min:", self->steady.least);
    print_time("   Max:", self->steady.most);
    printf("%-18s%.2f FPS\n", "Throughput:", frames_per_second(self));
}

static json_t *results_to_json(const arguments *args, const benchmark *self) {
    const timing *steady = &self->steady;
    json_t *object = json_pack(
        "{sf sf sf sf sf sf sf sI sf si si ss}", "median_ms", 1e3 * steady->median, "min_ms",
        1e3 * steady->least, "mean_ms", 1e3 * steady->mean, "max_ms", 1e3 * steady->most, "load_ms",
        1e3 * self->load_seconds, "first_ms", 1e3 * self->first.duration, "duration_ms",
        1e3 * steady->duration, "count", (json_int_t)steady->runs, "fps", frames_per_second(self), "threads",
        thread_count(self), "requests", self->request_count, "isa", irr_plan_isa(self->plan));
    if (args->percentile)
        json_object_set_new(object, "percentile_ms", json_real(1e3 * steady->percentile));
    if (args->counters)
        json_object_update_new(object, json_pack("{sf sf so}", "peak_gflops", self->peak.floats,
                                                 "peak_integer_gops", self->peak.integers, "nodes",
                                                 nodes_to_json(self->profile, &self->peak)));
    return object;
}

static bool perform_bench(const arguments *args) {
    benchmark self = {0};
    bool done = load(args, &self) && time_runs(args, &self) && profile(args, &self);
    if (done && args->json)
        print_json(results_to_json(args, &self));
    else if (done)
        print_results(args, &self);
    irr_report_free(self.profile);
    for (int i = 0; i < self.request_count; i++)
        irr_request_free(self.requests[i]);
    free(self.requests);
    irr_plan_free(self.plan);
    feed_free(&self.inputs);
    return done;
}

const command bench_command = {"bench", "NET.xml [-t SECONDS] [--niter N] [--pc] [--random-weights] [--json]",
                               "Measures latency and throughput, on made-up inputs unless -i gives some.",
                               "  irrun bench net.xml -j 2 --pc\n"
                               "  irrun bench net.xml --niter 100 --trace trace.json\n"
                               "  irrun bench -m net.xml -d CPU -hint throughput -t 10\n",
                               perform_bench};
