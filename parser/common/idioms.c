#include "parser/common/idioms.h"

#include <string.h>

irr_value *irr_emit_convert(irr_emitter *emitter, irr_value *value, irr_type type) {
    irr_value *result = irr_emit(emitter, "Convert-1", IRR_VALUES(value), "destination_type=%s",
                                 type == IRR_BOOL ? "boolean" : irr_type_name(type));
    return result && value ? irr_emit_declare(result, type, value->rank, value->dims) : NULL;
}

irr_value *irr_emit_as(irr_emitter *emitter, irr_value *value, irr_type type) {
    return value && value->type == type ? value : irr_emit_convert(emitter, value, type);
}

irr_value *irr_emit_binary(irr_emitter *emitter, const char *type, irr_value *a, irr_value *b) {
    return irr_emit(emitter, type, IRR_VALUES(a, b), "auto_broadcast=numpy");
}

irr_value *irr_emit_reshape(irr_emitter *emitter, irr_value *value, int rank, const int64_t *target) {
    irr_value *shape = irr_emit_ints(emitter, rank, target);
    return irr_emit(emitter, "Reshape-1", IRR_VALUES(value, shape), "special_zero=true");
}

irr_value *irr_emit_slice(irr_emitter *emitter, irr_value *value, int axis, int64_t start, int64_t stop) {
    irr_value *inputs[5] = {value};
    const int64_t numbers[] = {start, stop, 1, axis};
    for (int i = 0; i < 4; i++)
        inputs[i + 1] = irr_emit_ints(emitter, 1, &numbers[i]);
    return irr_emit(emitter, "Slice-8", 5, inputs, NULL);
}

irr_value *irr_emit_dims(irr_emitter *emitter, irr_value *value, int first, int past) {
    irr_value *shape = irr_emit(emitter, "ShapeOf-3", IRR_VALUES(value), "output_type=i64");
    return irr_emit_slice(emitter, irr_emit_retype(shape, IRR_I64), 0, first, past);
}

irr_value *irr_emit_scaled_dims(irr_emitter *emitter, irr_value *dims, int count, const int64_t *to,
                                const int64_t *from) {
    dims = irr_emit_binary(emitter, "Multiply", dims, irr_emit_ints(emitter, count, to));
    return irr_emit_binary(emitter, "Divide", dims, irr_emit_ints(emitter, count, from));
}

irr_value *irr_emit_interpolate(irr_emitter *emitter, irr_value *value, irr_value *sizes, int rank,
                                const char *mode, const char *coordinates, bool antialias) {
    irr_value *axes = irr_emit_axes(emitter, 2, rank);
    return irr_emit(emitter, "Interpolate-11", IRR_VALUES(value, sizes, axes),
                    "mode=%s shape_calculation_mode=sizes coordinate_transformation_mode=%s "
                    "nearest_mode=round_prefer_ceil antialias=%s",
                    mode, coordinates, antialias ? "true" : "false");
}

void irr_reshape_target(const irr_tensor *from, const irr_tensor *to, int64_t *target) {
    bool inferred = false;
    for (int i = to->rank - 1; i > 0; i--) {
        bool copied = to->dims[i] == IRR_DYNAMIC && inferred;
        target[i] = copied ? 0 : to->dims[i];
        inferred |= to->dims[i] <= 0;
    }
    if (to->rank <= 0)
        return;
    bool same_batch = from->rank > 0 && from->dims[0] == to->dims[0];
    target[0] = same_batch && to->rank > 1 ? 0 : inferred ? to->dims[0] : -1;
    if (target[0] == 0 && to->rank == 2 && to->dims[0] != 0)
        target[1] = -1;
}

bool irr_known_ints(const irr_value *value, int64_t values[IRR_MAX_RANK], int *count) {
    for (int hops = 0; value && hops < 2 && !strcmp(value->producer->type, "Convert"); hops++)
        value = value->producer->input_count ? value->producer->in[0] : NULL;
    if (!value || value->producer->op != &irr_op_constant || !value->data || irr_count(value) > IRR_MAX_RANK)
        return false;
    *count = (int)irr_count(value);
    for (int i = 0; i < *count; i++)
        values[i] = irr_load_integer(value->type, value->data, i);
    return true;
}
