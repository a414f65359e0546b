#include "cli/options/flags.h"

#define FIELD(name) offsetof(arguments, name)

enum {
    R = 1 << RUN,
    B = 1 << BENCH,
    I = 1 << INFO,
    C = 1 << CHECK,
    ALL = (1 << COMMAND_COUNT) - 1,
    FEEDING = R | B | C,
    PLANNING = FEEDING | I
};

const flag flags[] = {
    {"input", 'i', FEEDING, &list_value, FIELD(inputs), "[NAME=]PATH",
     "a picture or an .npy file, or a folder of them; more files may follow"},
    {"recursive", 'r', FEEDING, &switch_value, FIELD(recursive), NULL, "take in sub-folders too"},
    {"output", 'o', R, &text_value, FIELD(output), "PATH",
     "DIR/ gets an .npy per output; FILE.npy, .png or .jpg gets the only one"},
    {"csv", 0, R, &switch_value, FIELD(csv), NULL, "print a row for each class or detection"},
    {"select", 0, R, &text_value, FIELD(select), "NAME", "keep only this output"},
    {"dump", 0, R, &list_value, FIELD(dumps), "LAYER", "also save this inner tensor as LAYER.npy"},
    {"labels", 0, R, &text_value, FIELD(labels), "FILE", "class names, one a line"},
    {"first-label", 0, R, &class_value, 0, "CLASS",
     "the class of the first label, where their number is not that of the classes"},
    {"pair-by-order", 0, FEEDING, &switch_value, FIELD(pair_by_order), NULL,
     "run the files of several folders together whatever their names"},
    {"threshold", 0, R, &threshold_value, 0, "SCORE", "least score of a detection (0.5; 0.25 for YOLO)"},
    {"iou", 0, R, &overlap_value, 0, "SHARE", "most overlap of two YOLO boxes of one class (0.7)"},
    {"top", 0, R, &top_value, 0, "N", "take a vector as class scores, and show the best N (5)"},
    {"output-scale", 0, R, &positive_value, FIELD(output_scale), "FACTOR",
     "multiply a drawn picture's values by this (255 if they lie in 0..1, else 1)"},

    {"rgb", 0, FEEDING, &order_value, 0, NULL, "the network works in RGB"},
    {"bgr", 0, FEEDING, &order_value, 0, NULL, "the network works in BGR, as one without metadata does"},
    {"resize", 0, FEEDING, &resize_value, 0, "stretch|letterbox|fit|crop",
     "how a picture gets the input's size"},
    {"mean", 0, FEEDING, &mean_value, 0, "M[,M,M]", "subtract this from a picture's 0..255"},
    {"scale", 0, FEEDING, &scale_value, 0, "S[,S,S]", "then divide by this"},
    {"layout", 0, FEEDING, &layout_value, 0, "auto|NCHW|NHWC",
     "the axes of a picture input; NAME[AXES] gives any input's"},
    {"bits", 0, FEEDING, &bits_value, 0, "auto|8|16",
     "feed a picture's levels as whole 0..255, or as 0..65535"},
    {"task", 0, FEEDING, &task_value, 0, "auto|classify|detect|segment|pose|obb|semantic|none",
     "what the outputs mean; detect to obb are YOLO's"},
    {"set", 0, FEEDING, &setting_value, 0, "KEY=VALUE",
     "override any of the metadata, such as pad_value=114"},
    {"no-metadata", 0, PLANNING, &switch_value, FIELD(no_metadata), NULL,
     "use none of the network's metadata"},

    {"time", 't', B, &positive_value, FIELD(seconds), "SECONDS",
     "run at least this long (3 without --niter)"},
    {"niter", 0, B, &count_value, FIELD(iterations), "N", "run at least this many times"},
    {"nireq", 0, B, &count_value, FIELD(requests), "N", "requests that run at once (1)"},
    {"hint", 0, B, &choice_value, FIELD(hint), "latency|none|throughput|tput|cumulative_throughput|ctput",
     "throughput runs a request per thread"},
    {"api", 0, B, &choice_value, FIELD(api), "async|sync", "sync runs one request at a time"},
    {"pc", 0, B, &truth_value, FIELD(counters), NULL, "show each node's kernel, layout, time and speed"},
    {"trace", 0, B, &text_value, FIELD(trace), "FILE", "write a Chrome or Perfetto trace of one run"},
    {"device", 'd', B, &choice_value, FIELD(fixed_choice), "CPU", "accepted for benchmark_app scripts"},
    {"infer_precision", 0, B, &precision_value, FIELD(precision), "f32|bf16|f16",
     "16 bits mean --precision fast"},
    {"nstreams", 0, B, &streams_value, FIELD(streams), "N", NULL},
    {"data_shape", 0, B, &data_shape_value, FIELD(data_shapes), "SHAPE", NULL},
    {"extensions", 0, B, &comma_list_value, FIELD(extensions), "EXT.so", NULL},
    {"ip", 0, B, &type_value, FIELD(input_type), "f32|f16|bf16|f64|i64|i32|i16|i8|u64|u32|u16|u8|bool", NULL},
    {"latency_percentile", 0, B, &percentile_value, FIELD(percentile), "N", NULL},
    {"no_warmup", 0, B, &truth_value, FIELD(no_warm_up), NULL, NULL},
    {"inference_only", 0, B, &true_value, FIELD(fixed_switch), NULL, NULL},
    {"load_from_file", 0, B, &true_value, FIELD(fixed_switch), NULL, NULL},
    {"pin", 0, B, &choice_value, FIELD(fixed_choice), "NO", NULL},

    {"plan", 0, I, &switch_value, FIELD(plan), NULL, "list the nodes, with their kernels and layouts"},
    {"dot", 0, I, &switch_value, FIELD(dot), NULL, "print the plan for Graphviz"},
    {"tolerance", 0, C, &positive_value, FIELD(tolerance), "SHARE",
     "largest error, over a tensor's largest value (2e-4; 2e-2 if fast)"},

    {"random-weights", 0, PLANNING, &switch_value, FIELD(random_weights), NULL,
     "read no .bin; make seeded weights"},
    {"precision", 0, PLANNING, &choice_value, FIELD(precision), "f32|fast",
     "fast multiplies in about 16 bits, for errors of about 1e-2"},
    {"no-winograd", 0, PLANNING, &switch_value, FIELD(no_winograd), NULL, "use no Winograd convolution"},
    {"reference", 0, R | B | I, &switch_value, FIELD(reference), NULL, "use the plain loops, without fusion"},
    {"json", 0, PLANNING, &switch_value, FIELD(json), NULL, "print one JSON object"},

    {"model", 'm', ALL, &text_value, FIELD(network), "NET.xml", "another way to name the network"},
    {"weights", 'w', ALL, &text_value, FIELD(weights), "NET.bin", "the weights (the .bin beside the XML)"},
    {"spare-weights", 0, ALL, &switch_value, FIELD(spare_weights), NULL,
     "accept a .bin that holds more than the network uses"},
    {"shape", 0, ALL, &shape_value, FIELD(shapes), "[NAME=]1,3,224,224", "change an input's shape"},
    {"batch", 'b', ALL, &count_value, FIELD(batch), "N", "change the batch size"},
    {"threads", 'j', ALL, &threads_value, FIELD(threads), "N", "threads to use (0: the default)"},
    {"extension", 'l', ALL, &list_value, FIELD(extensions), "EXT.so", "load custom layers"},
    {"limit", 0, ALL, &limit_value, 0, "NAME=N",
     "set xml-bytes, nesting, layers, rank, dimension, loop-trips, memory or pixels"},
    {"help", 'h', ALL, &switch_value, FIELD(help), NULL, "show this help"},
    {"version", 0, ALL, &switch_value, FIELD(version), NULL, "show the version"},
};

const int flag_count = COUNT_OF(flags);

const flag_alias flag_aliases[] = {
    {"nthreads", "threads"},
    {"number_threads", "threads"},
    {"paths_to_input", "input"},
    {"path_to_model", "model"},
    {"target_device", "device"},
    {"perf_hint", "hint"},
    {"number_iterations", "niter"},
    {"batch_size", "batch"},
    {"api_type", "api"},
    {"number_infer_requests", "nireq"},
    {"number_streams", "nstreams"},
    {"input_precision", "ip"},
    {"lfile", "load_from_file"},
    {"infer_threads_pinning", "pin"},
    {"perf_counts", "pc"},
};

const int flag_alias_count = COUNT_OF(flag_aliases);

const char *why_flag_is_missing(const char *name) {
    static const struct {
        const char *names, *reason;
    } missing[] = {
        {"op|output_precision|iop|input_output_precision",
         "outputs keep their types, and -ip sets that of the inputs"},
        {"mean_values|scale_values|imean|iscale", "--mean and --scale prepare the inputs, before the timing"},
        {"report_type|report_folder|json_stats", "--json prints the report"},
        {"pcsort|perf_counts_sort|pcseq", "--pc lists the nodes in their order, for one shape"},
        {"exec_graph_path", "`irrun info --dot` prints the plan"},
        {"cdir|cache_dir", "there is no model cache"},
        {"dump_config|load_config", "the options are all on the command line"},
        {"c|path_to_cldnn_config|use_device_mem", "irrun runs on the CPU"},
        {"max_irate|maximum_inference_rate", "each run follows the last at once"},
    };
    for (int i = 0; i < COUNT_OF(missing); i++)
        if (find_choice(missing[i].names, name) >= 0)
            return missing[i].reason;
    return NULL;
}
