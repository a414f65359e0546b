#include "cli/input/model.h"

#include "cli/base/files.h"
#include "cli/input/settings.h"

#include <inttypes.h>
#include <irrun/layer.h>
#include <unistd.h>

static bool load_extensions(const arguments *args) {
    if (args->extensions.count == 0)
        return true;
    irr_registry *registry;
    bool loaded = succeeded(irr_registry_create(&registry));
    for (int i = 0; loaded && i < args->extensions.count; i++)
        loaded = succeeded(irr_registry_load(registry, args->extensions.items[i]));
    irr_options_set_registry(args->options, registry);
    irr_registry_free(registry);
    return loaded;
}

static bool set_options(const arguments *args) {
    irr_options *options = args->options;
    return succeeded(irr_options_set(options, IRR_OPTION_THREADS, args->threads)) &&
           succeeded(irr_options_set(options, IRR_OPTION_RANDOM_WEIGHTS, args->random_weights)) &&
           succeeded(irr_options_set(options, IRR_OPTION_SPARE_WEIGHTS, args->spare_weights)) &&
           succeeded(irr_options_set(options, IRR_OPTION_WINOGRAD, !args->no_winograd)) &&
           succeeded(irr_options_set(options, IRR_OPTION_PRECISION,
                                     args->precision ? IRR_PRECISION_FAST : IRR_PRECISION_F32)) &&
           succeeded(irr_options_set(options, IRR_OPTION_REFERENCE, args->reference));
}

/* What --layout gives this input in brackets, by name or by rank; else NULL. */
static const char *given_axes(const arguments *args, const irr_network *network, int input) {
    const char *axes = NULL;
    for (int i = 0, named; i < args->layouts.count; i++) {
        const char *name = args->layout_names.items[i], *each = args->layouts.items[i];
        if ((int)strlen(each) != irr_network_input(network, input)->tensor.rank)
            continue;
        if (*name ? irr_network_find_input(network, name, &named) == IRR_OK && named == input : !axes)
            axes = each;
    }
    return axes;
}

irr_port_info model_input(const arguments *args, const irr_network *network, int input) {
    irr_port_info port = *irr_network_input(network, input);
    const char *axes = given_axes(args, network, input);
    int rank = port.tensor.rank == IRR_DYNAMIC ? 4 : port.tensor.rank;
    if (!axes && args->layout != LAYOUT_AUTO && (rank == 3 || rank == 4))
        axes = &(args->layout == LAYOUT_NHWC ? "NHWC" : "NCHW")[4 - rank];
    if (axes)
        snprintf(port.axes, sizeof port.axes, "%s", axes);
    return port;
}

static bool layouts_are_used(const arguments *args, const irr_network *network) {
    for (int i = 0; i < args->layouts.count; i++) {
        const char *name = args->layout_names.items[i], *axes = args->layouts.items[i];
        int input = 0, count = irr_network_input_count(network);
        if (*name && !succeeded(irr_network_find_input(network, name, &input)))
            return false;
        for (input = 0; input < count && given_axes(args, network, input) != axes;)
            input++;
        if (input == count)
            return fail("%s: --layout %s[%s] suits no input; it needs a letter for each axis", args->network,
                        name, axes);
    }
    return true;
}

/* An input with axes from --layout follows those, and the others follow the file. */
static bool set_batch(const arguments *args, irr_network *network) {
    int count = irr_network_input_count(network), given = 0;
    irr_tensor *before = allocate(count, sizeof *before);
    bool has_batch = false;
    for (int i = 0; i < count; i++) {
        const char *axes = given_axes(args, network, i);
        before[i] = irr_network_input(network, i)->tensor;
        given += axes != NULL;
        has_batch |= !axes || strchr(axes, 'N');
    }
    bool done = given < count ? succeeded(irr_network_set_batch(network, args->batch))
                              : has_batch || args->batch == 1 || fail("-b needs an input with an axis N");
    for (int i = 0; done && i < count; i++) {
        const char *axes = given_axes(args, network, i);
        if (!axes)
            continue;
        if (strchr(axes, 'N'))
            before[i].dims[strcspn(axes, "N")] = args->batch;
        done = succeeded(irr_network_set_shape(network, i, before[i].rank, before[i].dims));
    }
    free(before);
    return done;
}

static bool is_named(const shape_list *shapes, const irr_network *network, int input) {
    for (int i = 0, named; i < shapes->count; i++)
        if (shapes->items[i].name &&
            irr_network_find_input(network, shapes->items[i].name, &named) == IRR_OK && named == input)
            return true;
    return false;
}

/* Shapes without a name go to the other inputs, in file order. */
static bool set_shapes(const arguments *args, const shape_list *shapes, irr_network *network) {
    for (int i = 0, unnamed = 0; i < shapes->count; i++) {
        const named_shape *shape = &shapes->items[i];
        while (is_named(shapes, network, unnamed))
            unnamed++;
        int input = shape->name ? 0 : unnamed++;
        if (shape->name && !succeeded(irr_network_find_input(network, shape->name, &input)))
            return false;
        if (input >= irr_network_input_count(network))
            return fail("%s: there are more shapes than inputs", args->network);
        if (!succeeded(irr_network_set_shape(network, input, shape->tensor.rank, shape->tensor.dims)))
            return false;
    }
    return true;
}

static bool adapt_inputs(const arguments *args, irr_network *network) {
    return (!args->batch || set_batch(args, network)) && set_shapes(args, &args->shapes, network) &&
           set_shapes(args, &args->data_shapes, network) && layouts_are_used(args, network);
}

/* The caller frees the result. */
static char *default_weights_path(const char *xml_path) {
    const char *name = base_name(xml_path);
    return format_text("%.*s.bin", (int)(name - xml_path) + stem_length(name), xml_path);
}

static bool default_weights_exist(const char *xml_path) {
    char *path = default_weights_path(xml_path);
    bool exist = access(path, F_OK) == 0;
    free(path);
    return exist;
}

static void protect_files(const arguments *args) {
    char *beside = default_weights_path(args->network);
    file_protect(args->network, "the network");
    file_protect(args->weights ? args->weights : beside, "the weights");
    for (int i = 0; i < args->extensions.count; i++)
        file_protect(args->extensions.items[i], "an extension");
    free(beside);
}

irr_network *model_read(const arguments *args, bool *weights_missing) {
    if (!set_options(args) || !load_extensions(args))
        return NULL;
    protect_files(args);
    irr_network *network;
    irr_status status = irr_network_read(args->network, args->weights, args->options, &network);
    if (weights_missing && status == IRR_ERROR_FILE && !args->weights &&
        !default_weights_exist(args->network)) {
        *weights_missing = true;
        irr_options_set(args->options, IRR_OPTION_RANDOM_WEIGHTS, 1);
        status = irr_network_read(args->network, NULL, args->options, &network);
    }
    for (int i = 0; irr_network_warning(network, i); i++)
        note("%s: warning: %s", args->network, irr_network_warning(network, i));
    if (succeeded(status) && adapt_inputs(args, network) &&
        (args->command == UPGRADE || settings_read(args, network)))
        return network;
    irr_network_free(network);
    return NULL;
}

bool model_static_shape(const irr_port_info *input, irr_tensor *tensor) {
    *tensor = input->tensor;
    tensor->data = NULL;
    int batch = strchr(input->axes, 'N') ? (int)strcspn(input->axes, "N") : 0;
    if (tensor->rank > 0 && tensor->dims[batch] == IRR_DYNAMIC)
        tensor->dims[batch] = input->min_dims[batch] > 1 ? input->min_dims[batch] : 1;
    bool is_static = tensor->rank != IRR_DYNAMIC;
    for (int axis = 0; axis < tensor->rank; axis++)
        is_static &= tensor->dims[axis] != IRR_DYNAMIC;
    return is_static || fail("input '%s' has the dynamic shape %s; give it one with --shape", input->name,
                             shape_text(&input->tensor).text);
}

static bool within_limit(const arguments *args, const char *path, const irr_tensor *tensor, int64_t amount,
                         irr_option limit, const char *name) {
    int64_t most = irr_options_get(args->options, limit);
    return (amount >= 0 && amount <= most) ||
           fail("%s: %s %s passes the limit of %" PRId64 " (--limit %s=N)", path, irr_type_name(tensor->type),
                shape_text(tensor).text, most, name);
}

bool model_allows(const arguments *args, const char *path, const irr_tensor *tensor) {
    bool allowed = within_limit(args, path, tensor, tensor->rank, IRR_OPTION_MAX_RANK, "rank");
    for (int axis = 0; allowed && axis < tensor->rank; axis++)
        allowed = within_limit(args, path, tensor, tensor->dims[axis], IRR_OPTION_MAX_DIMENSION, "dimension");
    return allowed &&
           within_limit(args, path, tensor, irr_tensor_bytes(tensor), IRR_OPTION_MAX_MEMORY, "memory");
}

bool fits_shape(const irr_tensor *tensor, const irr_tensor *shape) {
    bool fits = shape->rank == IRR_DYNAMIC || shape->rank == tensor->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = shape->dims[axis] == IRR_DYNAMIC || shape->dims[axis] == tensor->dims[axis];
    return fits;
}

bool model_fix_shape(irr_network *network, int input, const irr_tensor *tensor) {
    return irr_tensor_count(&irr_network_input(network, input)->tensor) >= 0 ||
           succeeded(irr_network_set_shape(network, input, tensor->rank, tensor->dims));
}
