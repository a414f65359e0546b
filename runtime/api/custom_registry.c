/* Registries of custom layer types, and loading them from shared objects. */
#include "runtime/api/custom.h"
#include <dlfcn.h>
#include <string.h>

#define KNOWN_LAYOUTS (((IRR_ACCEPTS_BLOCKED_16 << 1) - 1) | IRR_ACCEPTS_BLOCKED)

struct irr_registry {
    irr_op_source source; /* first, so that the two convert */
    irr_region region;    /* releases the types' user data before it unloads their code */
    irr_custom_op *ops;
};

static const irr_op *find(const irr_op_source *source, const char *type) {
    for (const irr_custom_op *custom = ((const irr_registry *)source)->ops; custom; custom = custom->next)
        if (strcmp(custom->op.type, type) == 0)
            return &custom->op;
    return NULL;
}

static void destroy(irr_op_source *source) {
    irr_region_free(&((irr_registry *)source)->region);
    irr_free(source);
}

irr_status irr_registry_create(irr_registry **registry) {
    if (!registry)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_registry_create() needs a place for the registry");
    *registry = irr_alloc_zeroed(sizeof **registry);
    IRR_ALLOCATED(*registry);
    atomic_init(&(*registry)->source.references, 1);
    (*registry)->source.find = find;
    (*registry)->source.destroy = destroy;
    return IRR_OK;
}

void irr_registry_free(irr_registry *registry) {
    if (registry)
        irr_op_source_release(&registry->source);
}

void irr_options_set_registry(irr_options *options, irr_registry *registry) {
    if (options)
        irr_options_set_custom(options, registry ? &registry->source : NULL);
}

static const char *objection(const irr_registry *registry, const irr_layer_type *type) {
    if (!type->run)
        return "has no run function";
    if (type->min_inputs < 0 || type->outputs < 0 ||
        (type->max_inputs && type->max_inputs < type->min_inputs))
        return "has impossible numbers of inputs or outputs";
    if (type->layouts & ~(unsigned)KNOWN_LAYOUTS || type->flags & ~(unsigned)IRR_LAYER_IN_PLACE)
        return "has unknown layouts or flags";
    if (type->flags & IRR_LAYER_IN_PLACE && type->plain_inputs & 1)
        return "is in place, so its input 0 cannot be among the plain inputs";
    return find(&registry->source, type->name) ? "is registered already" : NULL;
}

static irr_status copy_texts(irr_region *region, irr_layer_type *type) {
    int count = 0;
    while (type->attributes && type->attributes[count].key)
        count++;
    irr_attribute_spec *copies = IRR_NEW(region, irr_attribute_spec, count + 1);
    type->name = irr_region_text(region, type->name);
    IRR_ALLOCATED(copies && type->name);
    for (int i = 0; i < count; i++) {
        const char *fallback = type->attributes[i].fallback;
        copies[i].key = irr_region_text(region, type->attributes[i].key);
        copies[i].fallback = fallback ? irr_region_text(region, fallback) : NULL;
        IRR_ALLOCATED(copies[i].key && (copies[i].fallback || !fallback));
    }
    type->attributes = copies;
    return IRR_OK;
}

static void release_user(void *object) {
    const irr_layer_type *type = &((irr_custom_op *)object)->type;
    if (type->release)
        type->release(type->user);
}

irr_status irr_registry_add(irr_registry *registry, const irr_layer_type *type) {
    if (!registry || !type)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_registry_add() needs a registry and a type");
    if (type->size != sizeof *type)
        return irr_fail(IRR_ERROR_ARGUMENT, "a layer type has the size %zu, but irrun %s expects %zu",
                        type->size, irr_version(), sizeof *type);
    if (!type->name || !*type->name)
        return irr_fail(IRR_ERROR_ARGUMENT, "a layer type has no name");
    const char *reason = objection(registry, type);
    if (reason)
        return irr_fail(IRR_ERROR_ARGUMENT, "the layer type '%s' %s", type->name, reason);

    irr_layer_type copy = *type;
    IRR_TRY(copy_texts(&registry->region, &copy));
    irr_custom_op *custom = IRR_NEW(&registry->region, irr_custom_op, 1);
    IRR_ALLOCATED(custom);
    IRR_TRY(irr_region_adopt(&registry->region, release_user, custom));
    custom->type = copy;
    custom->op = (irr_op){.type = copy.name,
                          .min_inputs = copy.min_inputs,
                          .max_inputs = copy.max_inputs ? copy.max_inputs : IRR_MANY,
                          .min_outputs = copy.outputs,
                          .max_outputs = copy.outputs,
                          .params_size = copy.params_size,
                          .flags = IRR_OP_ONLY_OFFERS,
                          .infer = irr_custom_infer,
                          .reference = irr_custom_reference,
                          .offer = irr_custom_offer};
    custom->next = registry->ops;
    registry->ops = custom;
    return IRR_OK;
}

static void unload(void *library) {
    dlclose(library);
}

irr_status irr_registry_load(irr_registry *registry, const char *path) {
    if (!registry || !path)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_registry_load() needs a registry and a path");
    /* dlopen() would look for a bare name in the system's folders. */
    const char *file = irr_region_format(&registry->region, "%s%s", strchr(path, '/') ? "" : "./", path);
    IRR_ALLOCATED(file);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return irr_fail(IRR_ERROR_FILE, "cannot load an extension: %s", dlerror());
    IRR_TRY(irr_region_adopt(&registry->region, unload, library));
    irr_status (*entry)(irr_registry *) =
        (irr_status(*)(irr_registry *))dlsym(library, "irr_register_layers");
    if (!entry)
        return irr_fail(IRR_ERROR_FILE, "%s: does not export irr_register_layers()", path);

    irr_custom_op *before = registry->ops;
    irr_error_set("irr_register_layers() failed");
    const irr_status status = entry(registry);
    if (status != IRR_OK) {
        registry->ops = before;
        irr_error_prepend("%s", path);
    }
    return status;
}
