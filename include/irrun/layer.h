/* Custom layers for irrun. The conventions of irrun.h hold here too.
 *
 * Describe a type in an irr_layer_type, add it to a registry, and put the registry in the options with which
 * a network is read or built. The type then works like a built-in one, and replaces one of the same name. */
#ifndef IRRUN_LAYER_H
#define IRRUN_LAYER_H

#include <irrun/irrun.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets the message of a failure, as printf would spell it, and returns `status`. irrun adds the layer's name.
 */
IRR_API irr_status irr_layer_fail(irr_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- The shape rule ---- */

/* One layer, being planned for one set of input shapes. Valid during the call of the shape rule. */
typedef struct irr_layer irr_layer;

/* The type's `params_size` zeroed bytes, for the shape rule to fill and the runs to read. */
IRR_API void *irr_layer_params(irr_layer *layer);

/* More zeroed memory that lives as long as the params, for tables and packed weights; NULL if there is none.
 */
IRR_API void *irr_layer_alloc(irr_layer *layer, size_t bytes);

/* The type's `user`. */
IRR_API void *irr_layer_user(const irr_layer *layer);

IRR_API int irr_layer_input_count(const irr_layer *layer);
IRR_API int irr_layer_output_count(const irr_layer *layer);

/* Type and dims, which are static and may be 0; NULL if out of range. Every float type arrives as IRR_F32. */
IRR_API const irr_tensor *irr_layer_input(const irr_layer *layer, int index);

/* An input's contents in plain layout, valid until the shape rule returns. Return any status but IRR_OK from
 * the shape rule as it is: if the input is not constant, irrun calls the rule again once a run has its value.
 */
IRR_API irr_status irr_layer_input_data(irr_layer *layer, int index, const void **data);

/* Takes type and dims. An output that is not set has those of input 0. */
IRR_API irr_status irr_layer_set_output(irr_layer *layer, int index, const irr_tensor *tensor);

/* Asks for memory that each thread has to itself during a run. */
IRR_API void irr_layer_set_scratch(irr_layer *layer, size_t bytes);

/* An attribute as IR spells it, or NULL. Text and lists live as long as the params. */
IRR_API const char *irr_layer_text(const irr_layer *layer, const char *key);

/* These fail if the attribute is malformed, or is absent and has no fallback. */
IRR_API irr_status irr_layer_int(const irr_layer *layer, const char *key, int64_t *value);
IRR_API irr_status irr_layer_float(const irr_layer *layer, const char *key, float *value);
IRR_API irr_status irr_layer_bool(const irr_layer *layer, const char *key, int *value);
IRR_API irr_status irr_layer_ints(const irr_layer *layer, const char *key, const int64_t **values,
                                  int *count);
IRR_API irr_status irr_layer_floats(const irr_layer *layer, const char *key, const float **values,
                                    int *count);

/* ---- Running ---- */

typedef struct irr_run_info {
    const void *params;
    void *user;
    int input_count, output_count;
    const irr_tensor *inputs;  /* read only */
    const irr_tensor *outputs; /* hold junk, unless in place; irrun zeroes a blocked one's tail afterwards */
    void *scratch;             /* the calling thread's */
} irr_run_info;

typedef void irr_task_fn(void *argument, int64_t begin, int64_t end, void *scratch);

/* Calls `task` on disjoint ranges that cover [0, count), on the plan's pool, and returns when all are done.
 * `cycles` is a rough cost of one item, which keeps cheap work on one thread. `scratch` is the running
 * thread's, aligned to 64 bytes. A task must not call this function. */
IRR_API void irr_run_parallel(const irr_run_info *run, int64_t count, double cycles, irr_task_fn *task,
                              void *argument);

/* ---- Types ---- */

typedef struct irr_attribute_spec {
    const char *key;
    const char *fallback; /* the text of an absent attribute; NULL makes it required */
} irr_attribute_spec;

enum {
    IRR_ACCEPTS_PLAIN = 1 << IRR_PLAIN,
    IRR_ACCEPTS_CHANNELS_LAST = 1 << IRR_CHANNELS_LAST,
    IRR_ACCEPTS_BLOCKED_4 = 1 << IRR_BLOCKED_4,
    IRR_ACCEPTS_BLOCKED_8 = 1 << IRR_BLOCKED_8,
    IRR_ACCEPTS_BLOCKED_16 = 1 << IRR_BLOCKED_16,
    IRR_ACCEPTS_BLOCKED = 1 << 30 /* whichever of those three has the width of the plan's vectors */
};

enum {
    /* Output 0 has the type and dims of input 0, and arrives holding its contents. Where the plan allows, it
     * is the same memory, and nothing is copied. */
    IRR_LAYER_IN_PLACE = 1
};

/* Gains fields at the end, whose zero keeps the old behaviour. Only `size`, `name` and `run` are required. */
typedef struct irr_layer_type {
    size_t size;                          /* sizeof(irr_layer_type) */
    const char *name;                     /* the layer's `type` in IR */
    const irr_attribute_spec *attributes; /* ends with a NULL key */
    int min_inputs, max_inputs;           /* a maximum of 0 stands for any number */
    int outputs;                          /* 0 stands for 1 */

    /* IRR_ACCEPTS_* bits; 0 stands for plain. The plan picks one for all the layer's tensors, but for these,
     * which are plain: inputs below rank 3, in `plain_inputs` or past the 31st, and the outputs if one is
     * below rank 3. */
    unsigned layouts;
    unsigned plain_inputs; /* bit k for input k */
    unsigned flags;        /* IRR_LAYER_* */
    size_t params_size;

    /* The shape rule: checks attributes and inputs, fills the params, and sets the outputs. */
    irr_status (*infer)(irr_layer *layer);

    /* Computes the outputs from the inputs and params alone: several requests may call it at once, and with
     * constant inputs it is called while planning. Not called if all the outputs are empty. */
    irr_status (*run)(const irr_run_info *run);

    void *user;
    void (*release)(void *user); /* called when the registry and all that was made with it are freed */
} irr_layer_type;

/* ---- Registries ---- */

typedef struct irr_registry irr_registry;

IRR_API irr_status irr_registry_create(irr_registry **registry);
IRR_API void irr_registry_free(irr_registry *registry);

/* Refuses a name that the registry has already. After a failure, `user` is still the caller's. */
IRR_API irr_status irr_registry_add(irr_registry *registry, const irr_layer_type *type);

/* Loads a shared object, which runs its code, and calls its irr_register_layers(). A path without a slash is
 * in the current directory. */
IRR_API irr_status irr_registry_load(irr_registry *registry, const char *path);

/* Not in the library: the function that such a shared object defines. */
IRR_API irr_status irr_register_layers(irr_registry *registry);

/* Networks read or built with these options know the registry's types; NULL undoes that. Add nothing to the
 * registry while another thread reads or builds one. */
IRR_API void irr_options_set_registry(irr_options *options, irr_registry *registry);

#ifdef __cplusplus
}
#endif
#endif
