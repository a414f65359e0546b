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
     "an .npy, PNG or JPEG file, or a folder of them; more files may follow"},
    {"output", 'o', R, &text_value, FIELD(output), "PATH",
     "DIR/ gets an .npy per output; FILE.npy or FILE.png gets the only one"},
    {"select", 0, R, &text_value, FIELD(select), "NAME", "keep only this output"},
    {"dump", 0, R, &list_value, FIELD(dumps), "LAYER", "also save this inner tensor as LAYER.npy"},
    {"labels", 0, R, &text_value, FIELD(labels), "FILE", "class names, one a line"},
    {"threshold", 0, R, &positive_value, FIELD(threshold), "SCORE", "least score of a detection (0.5)"},
    {"output-scale", 0, R, &positive_value, FIELD(output_scale), "FACTOR",
     "multiply a PNG's values by this (255 if they lie in 0..1, else 1)"},

    {"rgb", 0, FEEDING, &switch_value, FIELD(rgb), NULL, "the network works in RGB, not BGR"},
    {"mean", 0, FEEDING, &mean_value, FIELD(mean), "M[,M,M]", "subtract this from a picture's 0..255"},
    {"scale", 0, FEEDING, &scale_value, FIELD(scale), "S[,S,S]", "then divide by this"},
    {"layout", 0, FEEDING, &choice_value, FIELD(layout), "auto|NCHW|NHWC", "the axes of a picture input"},

    {"time", 't', B, &positive_value, FIELD(seconds), "SECONDS",
     "run at least this long (3 without --niter)"},
    {"niter", 0, B, &count_value, FIELD(iterations), "N", "run at least this many times"},
    {"nireq", 0, B, &count_value, FIELD(requests), "N", "requests that run at once (1)"},
    {"hint", 0, B, &choice_value, FIELD(hint), "latency|throughput|cumulative_throughput|none",
     "throughput runs a request per thread"},
    {"api", 0, B, &choice_value, FIELD(api), "async|sync", "sync runs one request at a time"},
    {"pc", 0, B, &switch_value, FIELD(counters), NULL, "show each node's kernel, layout, time and speed"},
    {"trace", 0, B, &text_value, FIELD(trace), "FILE", "write a Chrome or Perfetto trace of one run"},
    {"device", 'd', B, &choice_value, FIELD(fixed_choice), "CPU", "accepted for benchmark_app scripts"},
    {"infer_precision", 0, B, &choice_value, FIELD(fixed_choice), "f32", "likewise"},
    {"nstreams", 0, B, &count_value, FIELD(requests), "N", NULL},
    {"data_shape", 0, B, &shape_value, FIELD(shapes), "SHAPE", NULL},

    {"plan", 0, I, &switch_value, FIELD(plan), NULL, "list the nodes, with their kernels and layouts"},
    {"dot", 0, I, &switch_value, FIELD(dot), NULL, "print the plan for Graphviz"},
    {"tolerance", 0, C, &positive_value, FIELD(tolerance), "SHARE",
     "largest error, over a tensor's largest value (2e-4)"},

    {"random-weights", 0, PLANNING, &switch_value, FIELD(random_weights), NULL,
     "read no .bin; make seeded weights"},
    {"no-winograd", 0, PLANNING, &switch_value, FIELD(no_winograd), NULL, "use direct convolution only"},
    {"reference", 0, R | B | I, &switch_value, FIELD(reference), NULL, "use the plain loops, without fusion"},
    {"json", 0, PLANNING, &switch_value, FIELD(json), NULL, "print one JSON object"},

    {"model", 'm', ALL, &text_value, FIELD(network), "NET.xml", "another way to name the network"},
    {"weights", 'w', ALL, &text_value, FIELD(weights), "NET.bin", "the weights (the .bin beside the XML)"},
    {"shape", 0, ALL, &shape_value, FIELD(shapes), "[NAME=]1,3,224,224", "change an input's shape"},
    {"batch", 'b', ALL, &count_value, FIELD(batch), "N", "change the batch size"},
    {"threads", 'j', ALL, &threads_value, FIELD(threads), "N", "threads to use (0: one per physical core)"},
    {"nthreads", 0, ALL, &threads_value, FIELD(threads), "N", NULL},
    {"extension", 'l', ALL, &list_value, FIELD(extensions), "EXT.so", "load custom layers"},
    {"limit", 0, ALL, &limit_value, 0, "NAME=N",
     "set xml-bytes, nesting, layers, rank, dimension, loop-trips, memory or pixels"},
    {"help", 'h', ALL, &switch_value, FIELD(help), NULL, "show this help"},
    {"version", 0, ALL, &switch_value, FIELD(version), NULL, "show the version"},
};

const int flag_count = COUNT_OF(flags);
