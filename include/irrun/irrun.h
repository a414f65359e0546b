/* irrun: runs Inference Engine / OpenVINO IR networks on the CPU.
 *
 *   network  a graph, read from IR or built layer by layer
 *   plan     a network compiled for this CPU; immutable, shared by threads
 *   request  the memory and state of one inference at a time; reusable
 *
 * Errors.     A function that can fail returns an irr_status, and irr_last_error() has the message. Its
 *             out-parameters for handles are NULL after a failure. The others take a NULL handle as one
 *             that has nothing: they return 0 or NULL.
 * Ownership.  Each handle is released with its _free function, which accepts NULL. Handles keep alive what
 *             they were made from, so they can be freed in any order. Arguments are copied unless a function
 *             says otherwise; a returned pointer is borrowed from the handle it came from.
 * Threads.    Any number of threads may pass the same handle as a const pointer. A call that takes a
 *             non-const handle needs that handle to itself, unless the function says otherwise.
 * Stability.  Enums gain values at the end. Structs named *_info are allocated by the library and gain
 *             fields at the end. Other structs never change. */
#ifndef IRRUN_IRRUN_H
#define IRRUN_IRRUN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IRR_VERSION_MAJOR 0
#define IRR_VERSION_MINOR 1
#define IRR_VERSION_PATCH 0

#define IRR_API __attribute__((visibility("default")))

/* ---- Library ---- */

typedef enum irr_status {
    IRR_OK = 0,
    IRR_ERROR_ARGUMENT,    /* the caller passed something invalid, such as an input of the wrong shape */
    IRR_ERROR_FILE,        /* a file cannot be opened, read or written */
    IRR_ERROR_INVALID,     /* the network is malformed, or a layer's attributes, shapes or data are */
    IRR_ERROR_UNSUPPORTED, /* the network is valid, but irrun cannot do what it asks */
    IRR_ERROR_MEMORY,      /* memory or a thread could not be had */
    IRR_ERROR_LIMIT,       /* one of the IRR_OPTION_MAX_* limits was passed */
    IRR_ERROR_CANCELLED,   /* irr_request_cancel() stopped the run */
    IRR_ERROR_BUSY         /* the request is still running */
} irr_status;

/* The message of the calling thread's latest failure. Valid until that thread's next call. */
IRR_API const char *irr_last_error(void);

/* "major.minor.patch" of the library in use. */
IRR_API const char *irr_version(void);

/* The built-in layer types as IR v11 names them, by index from 0; NULL past the last. */
IRR_API const char *irr_builtin_type(int index);

/* ---- Tensors ---- */

#define IRR_MAX_RANK 8
#define IRR_DYNAMIC (-1) /* a dimension, or a rank, that is only known at run time */

typedef enum irr_type {
    IRR_F32,
    IRR_F16,
    IRR_BF16,
    IRR_F64,
    IRR_I64,
    IRR_I32,
    IRR_I16,
    IRR_I8,
    IRR_U64,
    IRR_U32,
    IRR_U16,
    IRR_U8,
    IRR_BOOL, /* one byte, 0 or 1 */

    /* The narrow types, for constants only. They are packed without gaps from the lowest bit of a byte on. */
    IRR_I4,
    IRR_U4,
    IRR_U1, /* the exception: high bit first */
    IRR_U2,
    IRR_U3,
    IRR_U6,
    IRR_NF4, /* sixteen quantiles of a normal distribution, from -1 to 1 */
    IRR_F4E2M1,
    IRR_F8E4M3, /* has no infinity */
    IRR_F8E5M2,
    IRR_F8E8M0 /* a power of two */
} irr_type;

/* How the logical axes [N, C, spatial...] lie in memory. Dims are always given in logical order. */
typedef enum irr_layout {
    IRR_PLAIN,         /* row-major: NCHW */
    IRR_CHANNELS_LAST, /* NHWC */
    IRR_BLOCKED_4,     /* [N, ceil(C/B), spatial..., B]; the lanes past C are zero */
    IRR_BLOCKED_8,
    IRR_BLOCKED_16
} irr_layout;

/* A description of dense memory, which it does not own. `data` is aligned to its element type. */
typedef struct irr_tensor {
    irr_type type;
    irr_layout layout;
    int rank;
    int64_t dims[IRR_MAX_RANK];
    void *data;
} irr_tensor;

/* Static strings such as "f32" and "channels-last"; NULL for a value outside the enum. */
IRR_API const char *irr_type_name(irr_type type);
IRR_API const char *irr_layout_name(irr_layout layout);

/* Logical elements, and bytes in memory with the zero tail. Both are -1 if dynamic or too large. */
IRR_API int64_t irr_tensor_count(const irr_tensor *tensor);
IRR_API int64_t irr_tensor_bytes(const irr_tensor *tensor);

/* Copies src into dst's memory, converting type and layout. Their dims must be equal. Fails, and writes
 * nothing, if dst's type cannot hold a value: an integer or boolean type must hold it exactly, and a float
 * type may round it, but not to infinity. */
IRR_API irr_status irr_tensor_copy(const irr_tensor *src, const irr_tensor *dst);

/* ---- Thread pools ---- */

typedef struct irr_pool irr_pool;

/* The least of physical cores, affinity and cgroup quota. */
IRR_API int irr_default_threads(void);

/* A pool for several plans to share. `threads` counts the caller; 0 means irr_default_threads(). */
IRR_API irr_status irr_pool_create(int threads, irr_pool **pool);
IRR_API void irr_pool_free(irr_pool *pool);

/* ---- Options for reading and planning; NULL stands for the defaults ---- */

typedef struct irr_options irr_options;

typedef enum irr_isa { IRR_ISA_PORTABLE, IRR_ISA_NEON, IRR_ISA_AVX2, IRR_ISA_AVX512, IRR_ISA_AMX } irr_isa;

/* Asks Linux to let this process use AMX, and returns 1 if it may; plans made later then use it. The
 * permission is for the whole process and for good, and signal stacks must then have at least AT_MINSIGSTKSZ
 * bytes, so the library never asks by itself. Asks nothing if the CPU lacks AMX, or IRRUN_MAX_ISA excludes
 * it. */
IRR_API int irr_enable_amx(void);

/* IRR_PRECISION_FAST lets convolutions, matrix products and attention multiply in about 16 bits where that is
 * faster. Outputs then differ from those of f32 by up to about 1e-2 of their norm. A language model
 * reads its prompt in 8 bits, and differs by a few times that. */
typedef enum irr_precision { IRR_PRECISION_F32, IRR_PRECISION_FAST } irr_precision;

typedef enum irr_option {
    IRR_OPTION_THREADS,        /* size of the plan's own pool; 0 (default) as for irr_pool_create() */
    IRR_OPTION_MAX_ISA,        /* an irr_isa that caps the kernels, as the IRRUN_MAX_ISA variable does */
    IRR_OPTION_REFERENCE,      /* 1: only the plain reference loops, and no fusion */
    IRR_OPTION_WINOGRAD,       /* 0: no Winograd convolution; default 1 */
    IRR_OPTION_RANDOM_WEIGHTS, /* 1: read no weights; make seeded ones */
    IRR_OPTION_CACHED_SHAPES,  /* sets of input shapes that a plan keeps compiled; default 8 */
    IRR_OPTION_MAX_XML_BYTES,
    IRR_OPTION_MAX_NESTING, /* bodies within bodies */
    IRR_OPTION_MAX_LAYERS,
    IRR_OPTION_MAX_RANK,
    IRR_OPTION_MAX_DIMENSION,
    IRR_OPTION_MAX_LOOP_TRIPS, /* of all loops in one run */
    IRR_OPTION_MAX_MEMORY,     /* bytes that a plan and one of its requests hold together */
    IRR_OPTION_SPARE_WEIGHTS,  /* 1: accept weights that go on past the last byte that the XML names */
    IRR_OPTION_STANDARD_CPU,   /* 1: plan for a usual cache, so that all CPUs with these features give the
                                  same bits */
    IRR_OPTION_PRECISION       /* an irr_precision; default IRR_PRECISION_F32 */
} irr_option;

IRR_API irr_status irr_options_create(irr_options **options);
IRR_API void irr_options_free(irr_options *options);
IRR_API irr_status irr_options_set(irr_options *options, irr_option option, int64_t value);
/* The value in force; -1 for an unknown option. `options` may be NULL. */
IRR_API int64_t irr_options_get(const irr_options *options, irr_option option);

/* Plans run on `pool` instead of a pool of their own. */
IRR_API void irr_options_set_pool(irr_options *options, irr_pool *pool);

/* For tests: the layer of this name must use this output layout, or a kernel whose name starts with
 * `kernel`. Planning fails if it offers none such. */
IRR_API irr_status irr_options_force_layout(irr_options *options, const char *layer, irr_layout layout);
IRR_API irr_status irr_options_force_kernel(irr_options *options, const char *layer, const char *kernel);

/* ---- Networks ---- */

typedef struct irr_network irr_network;

typedef struct irr_port_info {
    const char *name;       /* the first of `names`, else the layer's name */
    irr_tensor tensor;      /* without data; dims and rank may be IRR_DYNAMIC */
    const char *layer_type; /* of the layer that produces it, such as "DetectionOutput" */
    int name_count;
    const char *const *names;    /* an output's own if the file gives it any, else its tensor's */
    const char *declared_layout; /* as the file spells it, such as "[N,H,W,C]"; NULL if it has none */

    /* For each axis, the upper-case letter by which that layout calls it: '?' if it has no name, and '*' if
     * it has a longer one. Terminated. */
    char axes[IRR_MAX_RANK + 1];

    /* The sizes that the file allows a dynamic axis of an input, as in "1..8"; 0 where it sets no bound. */
    int64_t min_dims[IRR_MAX_RANK], max_dims[IRR_MAX_RANK];
} irr_port_info;

/* Reads IR of any version, or ONNX. A NULL `weights_path` means the .bin beside the XML, or the external data
 * that the ONNX file names. Large weights are read when they are first needed, so that file stays open. If it
 * is overwritten, the network keeps what it has read, and a call that needs more fails with IRR_ERROR_FILE.
 * Unsupported layers do not fail the read: see irr_network_missing_type(). */
IRR_API irr_status irr_network_read(const char *xml_path, const char *weights_path,
                                    const irr_options *options, irr_network **network);

/* The same from memory. `weights` is borrowed until the network and all its plans are freed. */
IRR_API irr_status irr_network_read_memory(const void *xml, size_t xml_size, const void *weights,
                                           size_t weights_size, const irr_options *options,
                                           irr_network **network);

/* The size of the weights file as the network found it, and its bytes. The size is 0 if no file was read. For
 * ONNX they are the model's file and then its external data, as irr_network_read_memory() takes them. */
IRR_API size_t irr_network_weights_size(const irr_network *network);
IRR_API irr_status irr_network_copy_weights(const irr_network *network, void *copy, size_t size);

/* Writes IR v11 that OpenVINO loads. A NULL `weights_path` means the .bin beside the XML. Refuses to replace
 * the files that the network was read from, or a .bin that was not named and does not belong to the XML being
 * replaced. Replaced files keep their permissions, and stay whole if it fails. */
IRR_API irr_status irr_network_write(const irr_network *network, const char *xml_path,
                                     const char *weights_path);

IRR_API void irr_network_free(irr_network *network);

/* The version of the file read; 0 for ONNX, and 11 for a network built layer by layer. */
IRR_API int irr_network_ir_version(const irr_network *network);

/* The value at a path such as "model_info/labels" in the network's <rt_info>; NULL if there is none. */
IRR_API const char *irr_network_metadata(const irr_network *network, const char *path);

/* The distinct layer types that irrun cannot run, by index from 0; NULL past the last. */
IRR_API const char *irr_network_missing_type(const irr_network *network, int index);

/* What reading found suspicious but not wrong, by index from 0; NULL past the last. */
IRR_API const char *irr_network_warning(const irr_network *network, int index);

/* Inputs and outputs in file order; NULL if out of range. Valid until the network is changed. After a change
 * of input shape the outputs' dims are IRR_DYNAMIC here: the plan and the request have them. */
IRR_API int irr_network_input_count(const irr_network *network);
IRR_API int irr_network_output_count(const irr_network *network);
IRR_API const irr_port_info *irr_network_input(const irr_network *network, int index);
IRR_API const irr_port_info *irr_network_output(const irr_network *network, int index);

/* Finds a port by its name, else by any of its own or its tensor's names, else by its layer's name. The
 * message for an unknown name lists the valid ones. */
IRR_API irr_status irr_network_find_input(const irr_network *network, const char *name, int *index);
IRR_API irr_status irr_network_find_output(const irr_network *network, const char *name, int *index);

/* Changes an input's shape; dims may be IRR_DYNAMIC, and have no bounds. Plans made earlier are not affected.
 */
IRR_API irr_status irr_network_set_shape(irr_network *network, int input, int rank, const int64_t *dims);

/* Sets in every input the axis that its layout calls N, else an unnamed axis 0 that has the file's batch.
 * Fails if the layouts leave no such axis. */
IRR_API irr_status irr_network_set_batch(irr_network *network, int64_t batch);

/* Makes the tensor with this tensor name, else layer name, an output too. `index` (optional) gets its
 * position among the outputs. */
IRR_API irr_status irr_network_expose(irr_network *network, const char *name, int *index);

/* Makes an output [..., positions, classes] hold the last position only. The product that leads to it, such
 * as a language model's logits, is then not computed for the others. */
IRR_API irr_status irr_network_keep_last_position(irr_network *network, int output);

typedef enum irr_picture_step {
    IRR_PICTURE_RESIZE = 1,           /* take any size, and resize it bilinearly to the input's */
    IRR_PICTURE_REVERSE_CHANNELS = 2, /* RGB pictures for a BGR network, or the other way round */
    IRR_PICTURE_NETWORK_IS_NHWC = 4,  /* the input's dims are [N, H, W, C], whatever its layout says */
    IRR_PICTURE_16_BITS = 8           /* the pictures are u16, not u8 */
} irr_picture_step;

/* Makes an input of 1 or 3 channels take u8 pictures with interleaved channels, of dims [N, H, W, C]. Layers
 * are added that carry out `steps`, a sum of irr_picture_step values, and then (x - mean) / scale. Those two
 * are NULL, or hold a value per channel in the network's order. The input's own axes are those of its
 * declared layout, else [N, C, H, W]. An integer input must hold the result for every level, and keep at
 * least 128 levels apart. Set the input's shape first. */
IRR_API irr_status irr_network_take_pictures(irr_network *network, int input, unsigned steps,
                                             const float *mean, const float *scale);

/* ---- Building a network layer by layer ---- */

typedef int irr_id; /* a tensor of the network being built */

IRR_API irr_status irr_network_create(const irr_options *options, irr_network **network);

/* `tensor` gives type and dims; its data is not used. */
IRR_API irr_status irr_network_add_input(irr_network *network, const char *name, const irr_tensor *tensor,
                                         irr_id *id);

/* Copies the data, which is in plain layout. */
IRR_API irr_status irr_network_add_constant(irr_network *network, const char *name, const irr_tensor *tensor,
                                            irr_id *id);

/* `type` is an IR v11 layer type in its latest opset, or with a suffix in another ("Gather-1").
 * `attributes` is NULL, or key, value, ..., NULL, spelt as in IR. The layer is checked when it is planned. */
IRR_API irr_status irr_network_add_layer(irr_network *network, const char *type, const char *name,
                                         const char *const *attributes, int input_count, const irr_id *inputs,
                                         int output_count, irr_id *outputs);

IRR_API irr_status irr_network_add_output(irr_network *network, irr_id id);

/* ---- Plans ---- */

typedef struct irr_plan irr_plan;

/* Compiles the network as it is now. With dynamic inputs, each new shape is compiled by the first run that
 * brings it, and shares the packed weights. */
IRR_API irr_status irr_plan_create(const irr_network *network, const irr_options *options, irr_plan **plan);
IRR_API void irr_plan_free(irr_plan *plan);

IRR_API int irr_plan_threads(const irr_plan *plan);

/* 1 if its requests keep state from run to run, as ReadValue and Assign layers do; else 0. */
IRR_API int irr_plan_is_stateful(const irr_plan *plan);

/* "portable", "neon", "avx2", "avx512" or "amx". */
IRR_API const char *irr_plan_isa(const irr_plan *plan);

/* As for the network, with the output dims that follow from the input dims; NULL if out of range. */
IRR_API int irr_plan_input_count(const irr_plan *plan);
IRR_API int irr_plan_output_count(const irr_plan *plan);
IRR_API const irr_port_info *irr_plan_input(const irr_plan *plan, int index);
IRR_API const irr_port_info *irr_plan_output(const irr_plan *plan, int index);

/* Measures, in about 30 ms, the GFLOP/s of multiply-adds that one thread reaches with the plan's kernels. */
IRR_API double irr_plan_measure_peak(const irr_plan *plan);

/* The same for products of 8-bit integers, in GOP/s. */
IRR_API double irr_plan_measure_integer_peak(const irr_plan *plan);

/* ---- Requests ---- */

typedef struct irr_request irr_request;

IRR_API irr_status irr_request_create(const irr_plan *plan, irr_request **request);

/* Cancels and awaits a run in progress. The request's own callback may call it too. */
IRR_API void irr_request_free(irr_request *request);

/* Binds memory that the caller owns. It is read in place by every later run, and never written. Its dims
 * must match the input's static ones; any type and layout is accepted, and converted as part of the run. A
 * run fails on a value that the input's type cannot hold, as irr_tensor_copy() does. An unbound output of the
 * same request may be given too, and is copied. */
IRR_API irr_status irr_request_set_input(irr_request *request, int index, const irr_tensor *tensor);

/* Optional: later runs write this output into the caller's memory, in its type and layout. A run fails if
 * the dims differ from the result's, if the type cannot hold its values, or if the memory overlaps other
 * bound memory. NULL undoes the binding. */
IRR_API irr_status irr_request_set_output(irr_request *request, int index, const irr_tensor *tensor);

/* Runs the network on the calling thread and the plan's pool. */
IRR_API irr_status irr_request_run(irr_request *request);

/* An output of the latest successful run, valid until the next run; NULL if there is none. */
IRR_API const irr_tensor *irr_request_output(const irr_request *request, int index);

/* Called on a thread of the library when a started run ends. It may read the outputs, bind, and start the
 * request again; irr_last_error() has the message of a failure. */
typedef void irr_done_fn(irr_request *request, irr_status status, void *user);

/* Starts a run and returns. Until it ends, only wait, cancel and free may be called. `done` is optional. */
IRR_API irr_status irr_request_start(irr_request *request, irr_done_fn *done, void *user);

/* Waits for a started run and its callback, and returns the run's status. Returns IRR_ERROR_BUSY after
 * `timeout_ms`; a negative timeout waits for ever. */
IRR_API irr_status irr_request_wait(irr_request *request, int64_t timeout_ms);

/* From any thread: a run in progress stops before its next node, with IRR_ERROR_CANCELLED. */
IRR_API void irr_request_cancel(irr_request *request);

/* `tensor` is in plain layout and valid during the call. `id` is the same for the same tensor in every plan
 * of one network. In a plan with IRR_OPTION_REFERENCE the observer may change the data, and later layers then
 * see the new values. */
typedef void irr_observer_fn(const char *layer, irr_id id, const irr_tensor *tensor, void *user);

/* For debugging: later runs show each computed tensor that survives fusion, in order, on the running thread.
 * NULL stops that. */
IRR_API void irr_request_observe(irr_request *request, irr_observer_fn *observer, void *user);

/* ---- State: what ReadValue and Assign layers keep in a request from one successful run to the next ---- */

typedef enum irr_state_kind {
    IRR_STATE_RECURRENT, /* each run replaces it */
    IRR_STATE_GROWING,   /* each run appends to it, as to the keys and values of a language model */
    IRR_STATE_KEPT       /* its first value stays */
} irr_state_kind;

typedef struct irr_state_info {
    const char *name;  /* the variable_id */
    irr_tensor tensor; /* without data; dims and rank may be IRR_DYNAMIC */
    irr_state_kind kind;
    int axis; /* along which it grows; counted from the end, below 0, if the rank is dynamic */
} irr_state_info;

/* The states in the order of their names; NULL if out of range. */
IRR_API int irr_plan_state_count(const irr_plan *plan);
IRR_API const irr_state_info *irr_plan_state(const irr_plan *plan, int index);

/* If tensor->data is NULL, fills in the state's type and dims; the rank is IRR_DYNAMIC while it has no value.
 * Otherwise copies the value there, as irr_tensor_copy() does. */
IRR_API irr_status irr_request_get_state(const irr_request *request, int index, irr_tensor *tensor);

/* Copies a value, of any type and layout, into a state. After NULL it has none, and the next run starts from
 * its initial value. */
IRR_API irr_status irr_request_set_state(irr_request *request, int index, const irr_tensor *tensor);

/* The same as NULL for every state. Seeded random numbers start again too. */
IRR_API void irr_request_reset_state(irr_request *request);

/* Keeps the first `length` positions of every growing state, which takes back the tokens after them. Fails,
 * and changes nothing, if a recurrent state has a value. */
IRR_API irr_status irr_request_trim_state(irr_request *request, int64_t length);

/* ---- Reports: what a plan consists of, and where the time goes ---- */

typedef struct irr_report irr_report;

typedef struct irr_offer_info {
    const char *kernel;
    irr_layout input_layout, output_layout; /* of the first input and the first output */
    double cost;                            /* estimated cycles */
} irr_offer_info;

typedef struct irr_node_info {
    const char *name;
    const char *type;   /* the layer type; "Input", "Output" and "Reorder" are the planner's own */
    const char *kernel; /* "reference" for the plain loop, "view" where nothing has to run */
    const char *fused;  /* the types of the layers fused into it, joined by "+"; "" if none */
    irr_tensor output;  /* its first output, without data */
    int input_count;
    const int *inputs; /* the producing nodes' indices in the report; -1 for a constant */
    int offer_count;
    const irr_offer_info *const *offers; /* the candidates it had, in its order of preference */
    double flops;                        /* of the direct method; 0 where they are not counted */
    double seconds;                      /* mean per profiled run */
    int chained;         /* 1 if its output goes to the next node band by band, inside the cache */
    irr_type arithmetic; /* what it computes in; IRR_I8 for products of 8-bit integers */
} irr_node_info;

typedef struct irr_span_info {
    int node;          /* index in the report */
    int thread;        /* 0 is the running thread */
    double begin, end; /* seconds from the start of the run */
} irr_span_info;

/* The nodes in order of execution, for the plan's own input shapes. Fails if those are dynamic. */
IRR_API irr_status irr_plan_report(const irr_plan *plan, irr_report **report);

/* Switches timing of nodes on (nonzero) or off, and clears the times. */
IRR_API void irr_request_profile(irr_request *request, int on);

/* The nodes of the latest run, with their times if profiling is on. */
IRR_API irr_status irr_request_report(const irr_request *request, irr_report **report);

IRR_API void irr_report_free(irr_report *report);
IRR_API int irr_report_node_count(const irr_report *report);
IRR_API const irr_node_info *irr_report_node(const irr_report *report, int index);

/* When each thread worked on each node during the latest profiled run; NULL past the last. */
IRR_API const irr_span_info *irr_report_span(const irr_report *report, int index);

/* Bytes of memory that one request needs for its tensors. */
IRR_API int64_t irr_report_arena_bytes(const irr_report *report);

#ifdef __cplusplus
}
#endif
#endif
