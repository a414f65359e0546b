#include "parser/onnx/rules/rules.h"

extern const irr_onnx_rule irr_onnx_shape_rules[];
extern const irr_onnx_rule irr_onnx_elementwise_rules[];
extern const irr_onnx_rule irr_onnx_activation_rules[];
extern const irr_onnx_rule irr_onnx_product_rules[];
extern const irr_onnx_rule irr_onnx_indexing_rules[];
extern const irr_onnx_rule irr_onnx_normalization_rules[];
extern const irr_onnx_rule irr_onnx_reduction_rules[];
extern const irr_onnx_rule irr_onnx_window_rules[];
extern const irr_onnx_rule irr_onnx_quantized_rules[];
extern const irr_onnx_rule irr_onnx_compressed_rules[];
extern const irr_onnx_rule irr_onnx_resize_rules[];
extern const irr_onnx_rule irr_onnx_region_rules[];
extern const irr_onnx_rule irr_onnx_attention_rules[];
extern const irr_onnx_rule irr_onnx_fused_attention_rules[];
extern const irr_onnx_rule irr_onnx_recurrent_rules[];
extern const irr_onnx_rule irr_onnx_signal_rules[];
extern const irr_onnx_rule irr_onnx_control_rules[];
extern const irr_onnx_rule irr_onnx_sequence_rules[];
extern const irr_onnx_rule irr_onnx_random_rules[];
extern const irr_onnx_rule irr_onnx_loss_rules[];

const irr_onnx_rule *const irr_onnx_rules[] = {irr_onnx_shape_rules,
                                               irr_onnx_elementwise_rules,
                                               irr_onnx_activation_rules,
                                               irr_onnx_product_rules,
                                               irr_onnx_indexing_rules,
                                               irr_onnx_normalization_rules,
                                               irr_onnx_reduction_rules,
                                               irr_onnx_window_rules,
                                               irr_onnx_quantized_rules,
                                               irr_onnx_compressed_rules,
                                               irr_onnx_resize_rules,
                                               irr_onnx_region_rules,
                                               irr_onnx_attention_rules,
                                               irr_onnx_fused_attention_rules,
                                               irr_onnx_recurrent_rules,
                                               irr_onnx_signal_rules,
                                               irr_onnx_control_rules,
                                               irr_onnx_sequence_rules,
                                               irr_onnx_random_rules,
                                               irr_onnx_loss_rules,
                                               NULL};
