/* ScaledDotProductAttention whose keys and values are boxes of caches. Only a rewrite makes it. */
#ifndef IRR_LAYERS_CACHED_ATTENTION_H
#define IRR_LAYERS_CACHED_ATTENTION_H

#include "layers/sequence/attention.h"

extern const irr_op irr_op_cached_attention;

#define IRR_ATTENTION_VALUE_DEPTH "@value_depth"
#define IRR_ATTENTION_GROUPED "@grouped"       /* neighbouring heads of the query share one of the caches */
#define IRR_ATTENTION_BOXED_MASK "@boxed_mask" /* the mask is a box too */

#endif
