/* RNN, GRU and LSTM, as cells and as sequences. A cell is a sequence of one step. */
#ifndef IRR_LAYERS_RECURRENT_H
#define IRR_LAYERS_RECURRENT_H

#include "layers/kernels/epilogue.h"
#include "runtime/graph/op.h"

typedef enum irr_cell { IRR_CELL_RNN, IRR_CELL_GRU, IRR_CELL_LSTM } irr_cell;

/* node->params. */
typedef struct irr_recurrence {
    irr_cell cell;
    bool sequence, reverse, linear_before_reset, input_forget;
    int64_t batch, steps, input_size, hidden, directions, gates, bias_size;
    float clip; /* of what the activations take, or 0 */
    irr_activation activations[3];
    int forget_gate, input_gate, cell_gate, output_gate;        /* positions in an LSTM's weights */
    int lengths_port, w_port, r_port, bias_port, peephole_port; /* -1 where absent */
} irr_recurrence;

/* Room for the gates from every step's input and from the state, and for two states. */
int64_t irr_recurrence_work_bytes(const irr_recurrence *self);

irr_status irr_recurrence_reference(const irr_call *call);
void irr_recurrence_offer(const irr_node *node, irr_offers *offers);

#endif
