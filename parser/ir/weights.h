/* Hands out the blobs of a .bin, and tells whether that file belongs to the network. */
#ifndef IRR_PARSER_WEIGHTS_H
#define IRR_PARSER_WEIGHTS_H

#include "parser/common/file.h"
#include "parser/ir/xml.h"
#include "runtime/graph/network.h"

typedef struct irr_weights {
    irr_network *network;
    irr_file file; /* unless given, network->weights_path is opened when the first blob is needed */
    bool absent;   /* IRR_OPTION_RANDOM_WEIGHTS */

    /* What the network has asked for so far. */
    int64_t end, half_bytes, single_bytes, quantized_bytes, copied_bytes;
    const char *first_layer_outside;
} irr_weights;

/* Points `tensor`, whose type and dims are set, at the blob that an element's offset and size describe. Its
 * data is NULL if the weights are absent, or too short: irr_weights_check() reports that, once the whole need
 * is known. The data of a large blob may not be loaded yet: see irr_network_load_weights(). */
irr_status irr_weights_read(irr_weights *weights, const irr_xml *blob, const char *layer, irr_tensor *tensor);

/* Fails unless the file has the length that the XML implies. Converters write no spare bytes. */
irr_status irr_weights_check(const irr_weights *weights, const irr_xml *root);

/* Memory of the network for a blob that cannot be used where it lies. */
irr_status irr_weights_allocate(irr_weights *weights, int64_t bytes, void **data);

#endif
