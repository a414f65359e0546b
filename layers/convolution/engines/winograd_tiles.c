/* Takes one tile into the transformed domain, and out of it. */
#include "layers/convolution/engines/winograd_engine.h"

/* The outputs along an axis whose windows the guard must look at. Those of a part that lie wholly in the
 * padding are left out where another part of the same output is in the input, since that one's tile holds all
 * the pixels of this. */
typedef struct guarded {
    int first, past;
} guarded;

static guarded guarded_outputs(const irr_winograd *self, irr_winograd_tile tile, int axis, int64_t corner,
                               int taps) {
    const irr_conv *conv = &self->conv;
    const int k = axis + 1, count = irr_winograd_outputs(self, tile, axis);
    const int64_t step = conv->dilation[k];
    if (self->axes[axis].parts == 1 || conv->stride[k] > 1 || conv->border != IRR_BORDER_ZERO ||
        step > conv->input[k] || conv->pad[k] > (conv->kernel[k] - 1) * step ||
        conv->output[k] - conv->pad[k] > conv->input[k])
        return (guarded){0, count};
    const int64_t before = irr_ceil_div(irr_max(-corner, 0), step),
                  inside = irr_ceil_div(irr_max(conv->input[k] - corner, 0), step);
    return (guarded){(int)irr_clamp(before - taps + 1, 0, count), (int)irr_min(inside, count)};
}

bool irr_winograd_read(const irr_call *call, const irr_winograd *self, int64_t index, int part,
                       const irr_winograd_span *span) {
    const irr_winograd_tile tile = irr_winograd_locate(self, index);
    const irr_conv *conv = &self->conv;
    const float *image = (const float *)call->in[0] + tile.image * self->in.image + span->channel;
    const int parts[2] = {irr_winograd_part_along(self, part, 0), irr_winograd_part_along(self, part, 1)};
    const int along = self->axes[1].n > 1; /* a tile that is one column goes as a row */
    int64_t corner[2], steps[2];
    bool inside = true;
    for (int i = 0; i < 2; i++) {
        corner[i] = tile.at[i] * conv->stride[i + 1] +
                    self->axes[i].first_tap[parts[i]] * conv->dilation[i + 1] - conv->pad[i + 1];
        steps[i] = conv->stride[i + 1] * conv->dilation[i + 1];
        inside &= corner[i] >= 0 && corner[i] + (self->axes[i].n - 1) * steps[i] < conv->input[i + 1];
    }
    irr_winograd_input input = {
        .channels = span->count,
        .outputs = {along ? irr_winograd_outputs(self, tile, 0) : 1, irr_winograd_outputs(self, tile, along)},
        .taps = {along ? self->axes[0].taps[parts[0]] : 1, self->axes[along].taps[parts[along]]},
        .transformed = span->first,
        .position_stride = span->position_stride};
    const float *table[IRR_WINOGRAD_MAX_POINTS * IRR_WINOGRAD_MAX_POINTS];
    if (inside) {
        input.corner = image + (corner[0] * conv->input[2] + corner[1]) * self->in.pixel;
        input.row_stride = steps[0] * conv->input[2] * self->in.pixel;
        input.column_stride = self->axes[1].n == 1 ? input.row_stride : steps[1] * self->in.pixel;
    } else {
        int64_t columns[IRR_WINOGRAD_MAX_POINTS];
        for (int j = 0; j < self->axes[1].n; j++)
            columns[j] = irr_conv_source(conv, 2, corner[1] + j * steps[1]);
        for (int i = 0; i < self->axes[0].n; i++) {
            const int64_t y = irr_conv_source(conv, 1, corner[0] + i * steps[0]);
            for (int j = 0; j < self->axes[1].n; j++)
                table[i * self->axes[1].n + j] =
                    (y | columns[j]) < 0 ? self->zeros
                                         : image + (y * conv->input[2] + columns[j]) * self->in.pixel;
        }
        input.table = table;
        for (int i = 0; i <= along; i++) {
            const guarded some = guarded_outputs(self, tile, i, corner[i], self->axes[i].taps[parts[i]]);
            input.skipped[i + !along] = some.first;
            input.outputs[i + !along] = some.past;
        }
    }
    const bool line = self->positions == self->n;
    return (line ? self->kernels->line_input(&input) : self->kernels->input(self->n, &input)) ||
           self->guard->is_even(line ? 1 : self->n, self->n, &input);
}

irr_winograd_output irr_winograd_place(const irr_call *call, const irr_winograd *self, int64_t index,
                                       const irr_winograd_span *span) {
    const irr_winograd_tile tile = irr_winograd_locate(self, index);
    const irr_conv *conv = &self->conv;
    const int along = self->axes[1].n > 1; /* a tile that is one column goes as a row */
    const int64_t down = conv->place.step[1] * conv->dilation[1],
                  across = conv->place.step[1 + along] * conv->dilation[1 + along];
    const int64_t place =
        conv->place.origin + tile.at[0] * conv->place.step[1] + tile.at[1] * conv->place.step[2];
    const float *residual = self->epilogue.residual ? irr_residual_data(call) : NULL;
    return (irr_winograd_output){.transformed = span->first,
                                 .position_stride = span->position_stride,
                                 .channel = span->channel,
                                 .channels = span->count,
                                 .rows = along ? irr_winograd_outputs(self, tile, 0) : 1,
                                 .columns = irr_winograd_outputs(self, tile, along),
                                 .corner = (float *)call->out[0] + tile.image * self->out.image +
                                           place * self->out.pixel + span->channel,
                                 .row_stride = down * self->out.pixel,
                                 .column_stride = across * self->out.pixel,
                                 .epilogue = &self->epilogue,
                                 .residual = residual ? residual + tile.image * self->residual.image +
                                                            place * self->residual.pixel + span->channel
                                                      : NULL,
                                 .residual_row_stride = down * self->residual.pixel,
                                 .residual_column_stride = across * self->residual.pixel};
}

void irr_winograd_write(const irr_call *call, const irr_winograd *self, int64_t index,
                        const irr_winograd_span *span) {
    const irr_winograd_output output = irr_winograd_place(call, self, index, span);
    if (self->positions == self->n)
        self->kernels->line_output(self->m, &output);
    else
        self->kernels->output(self->n, self->m, &output);
}
