/* What is fused into what, and that the results stay the same. */
#include "tests/support/harness.h"

#define SAME "pads_begin=1,1 pads_end=1,1"
#define CONV "x = [2,11,9,10]; y = Convolution(x, const [11,11,3,3]) " SAME "; "
#define DEPTHWISE "x = [2,11,9,10]; y = GroupConvolution(x, const [11,1,1,3,3]) " SAME "; "
#define PER_CHANNEL "const [1,11,1,1]"
#define PADDED(mode) "p = Pad([1,9,8,9], const i64[4]{0,0,1,2}, const i64[4]{0,0,2,1}) pad_mode=" mode "; "

static const test_case cases[] = {
    {CONV "a = Multiply(y, " PER_CHANNEL "); b = Add(" PER_CHANNEL ", a); ReLU(b)",
     .plan = "y.fused=Multiply+Add+ReLU"},
    {CONV "a = Subtract(y, const []); b = Divide(a, const [11,1,1]~1:2); Clamp(b) min=1 max=2",
     .plan = "y.fused=Subtract+Divide+Clamp"},
    {CONV "a = Add(y, x); ReLU(a)", .plan = "y.fused=Add+ReLU"},
    {CONV "a = PReLU(y, const [11]); b = Multiply(a, " PER_CHANNEL "); Add(x, b)",
     .plan = "y.fused=PReLU+Multiply+Add"},
    {CONV "a = Add(y, x); b = Multiply(a, " PER_CHANNEL "); ReLU(b)", .plan = "y.fused=Add+Multiply"},
    {DEPTHWISE "a = Multiply(y, " PER_CHANNEL "); b = Add(a, x); PReLU(b, const [1])",
     .plan = "y.fused=Multiply+Add+PReLU"},
    {DEPTHWISE "a = Sigmoid(y); Add(a, x)", .plan = "y.fused=Sigmoid+Add"},
    {CONV "Tanh(y)", .plan = "y.fused=Tanh"},
    {CONV "HSwish(y)", .plan = "y.fused=HSwish"},
    {CONV "Mish(y)", .plan = "y.fused=Mish"},
    {CONV "Swish(y)", .plan = "y.fused=Swish"},
    {CONV "Elu(y) alpha=0.5", .plan = "y.fused=Elu"},
    {CONV "Gelu(y) approximation_mode=erf", .plan = "y.fused=Gelu"},
    {CONV "Gelu(y) approximation_mode=tanh", .plan = "y.fused=Gelu"},

    /* What must stay apart. */
    {CONV "output(y); ReLU(y)", .plan = "ReLU=1"},
    {CONV "a = ReLU(y); b = Sigmoid(y); Multiply(a, b)", .plan = "ReLU=1 Sigmoid=1"},
    {CONV "Add(y, const [10])", .plan = "Add=1"},
    {CONV "Subtract(" PER_CHANNEL ", y)", .plan = "Subtract=1"},
    {CONV "Add(y, y)", .plan = "Add=1"},
    {"y = Convolution([1,1,1,2]{1,2}, const [1,1,1,2]{1,0}); Divide(y, const []{0})",
     .expect = "[1,1,1,1]{inf}"},

    /* A residual that is overwritten in place, and one that is read again. */
    {CONV "z = Convolution(x, const [11,11,1,1]); Add(y, z)", .plan = "Add=0"},
    {CONV "z = Convolution(y, const [11,11,3,3]) " SAME "; Add(y, z)", .plan = "Add=0"},
    {CONV "z = Convolution(x, const [11,11,1,1]); a = Add(y, z); Multiply(a, y)", .plan = "Add=0"},

    /* Runs of element-wise layers. */
    {"a = Multiply([2,11,70,70], " PER_CHANNEL "); b = Add(a, " PER_CHANNEL "); ReLU(b)",
     .plan = "nodes=3 a.fused=Multiply+Add+ReLU"},
    {"a = Add([2,11,3,3], [2,11,3,3]); PReLU(a, const [11])", .plan = "a.fused=Add+PReLU"},
    {"a = Add([3,5,19], const [19]); Gelu(a)", .plan = "a.fused=Add+Gelu"},
    {"a = Add([19], const []); ReLU(a)", .plan = "a.fused=Add+ReLU"},

    {PADDED("constant") "y = Convolution(p, const [9,9,3,3]) " SAME, .plan = "y.fused=Pad"},
    {PADDED("constant") "y = GroupConvolution(p, const [9,1,1,3,3])", .plan = "y.fused=Pad"},
    {PADDED("reflect") "y = Convolution(p, const [9,9,3,3])", .plan = "y.fused=Pad"},
    {PADDED("edge") "y = Convolution(p, const [9,9,4,4]) strides=2,2", .plan = "y.fused=Pad"},
    {PADDED("reflect") "y = Convolution(p, const [9,9,3,3]) " SAME, .plan = "Pad=1"},
    {PADDED("symmetric") "y = Convolution(p, const [9,9,3,3])", .plan = "Pad=1"},
};

int main(void) {
    return TEST_RUN_CASES(cases);
}
