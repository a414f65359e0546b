/* Looking inside a network, and adding layers at its ends. The rules of irrun.h hold here too. */
#ifndef IRRUN_GRAPH_H
#define IRRUN_GRAPH_H

#include <irrun/irrun.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct irr_tensor_info {
    irr_id id;
    irr_tensor tensor; /* as the file declares it, without data; see irr_network_infer_shapes() */
    int name_count;
    const char *const *names;
} irr_tensor_info;

typedef struct irr_layer_info {
    const char *name;
    const char *type;              /* as in IR v11, with "Parameter", "Result" and "Constant" */
    const char *const *attributes; /* key, value, ..., NULL */
    int port;                      /* of a Parameter or a Result: its index as an input or output; else -1 */
    int input_count, output_count;
    const irr_id *inputs;
    const irr_tensor_info *const *outputs;
} irr_layer_info;

/* What a visitor is shown is valid during its call. A status other than IRR_OK ends the walk, and is its
 * result. */
typedef irr_status irr_layer_visitor(const irr_layer_info *layer, void *user);
typedef irr_status irr_metadata_visitor(int depth, const char *key, const char *value, void *user);

/* Shows the layers outside bodies, each after those that it reads. A file that is not IR v10 or v11 is shown
 * as the modern layers that stand for it. */
IRR_API irr_status irr_network_visit_layers(const irr_network *network, irr_layer_visitor *visit, void *user);

/* Shows the entries of <rt_info> and the older <meta_data> in file order, from depth 0. The value of a group
 * is NULL, and its entries follow it. */
IRR_API irr_status irr_network_visit_metadata(const irr_network *network, irr_metadata_visitor *visit,
                                              void *user);

/* The name that the file gives the network; NULL if it has none. */
IRR_API const char *irr_network_name(const irr_network *network);

/* Works out the shapes of `count` tensors without planning, if the inputs had the ranks and dims of `inputs`,
 * one for each. Dims that depend on data, on a dynamic input or on a body are IRR_DYNAMIC. Fails if a layer
 * cannot take its inputs. */
IRR_API irr_status irr_network_infer_shapes(const irr_network *network, const irr_tensor *inputs, int count,
                                            const irr_id *ids, irr_tensor *shapes);

/* `steps` is a network of one input, one output and no bodies, whose layers are copied in front of an input
 * or behind an output. The port keeps its names. It gets the type of that end of `steps`, and an input gets
 * its shape too. Plans made earlier are not affected. */
IRR_API irr_status irr_network_prepend(irr_network *network, int input, const irr_network *steps);
IRR_API irr_status irr_network_append(irr_network *network, int output, const irr_network *steps);

#ifdef __cplusplus
}
#endif
#endif
