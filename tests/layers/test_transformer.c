/* Attention, and the rewrites that find a transformer's layers in their decomposed forms. */
#include "tests/support/harness.h"

#define ATTEND "ScaledDotProductAttention("
/* Two queries that score both keys alike, over the values 10 and 20. */
#define EVEN ATTEND "[1,2,1]{0}, [1,2,1]{1,2}, [1,2,1]{10,20}"

static const test_case attention[] = {
    {EVEN ")", .expect = "[1,2,1]{15,15}"},
    {EVEN ") causal=true", .expect = "[1,2,1]{10,15}"},
    {EVEN ", boolean[2,2]{0,1,0,0})", .expect = "[1,2,1]{20,0}"},
    {EVEN ", [1,2]{0,1.0986123})", .expect = "[1,2,1]{17.5,17.5}"},
    {EVEN ", const []{0}, const []{1}, [1,1,1]{0})", .expect = "[1,2,1]{10,10}"},
    {ATTEND "[1,1,4]{1}, [1,2,4]{0,0,0,0,0,0,0,2.1972246}, [1,2,1]{10,20})", .expect = "[1,1,1]{17.5}"},
    {ATTEND "[1,1,1]{1}, [1,2,1]{0,1}, [1,2,1]{10,20}, const []{0}, [1]{1.0986123})",
     .expect = "[1,1,1]{17.5}"},
    {ATTEND "[1,2,3], [1,0,3], [1,0,2])", .expect = "[1,2,2]{0}"},
    {ATTEND "[2,3,50,9], [2,1,67,9], [1,3,67,21], [2,1,1,67])", .expect = "[2,3,50,21]"},
    {ATTEND "[13,101,16], [13,40,16], [13,40,16]) causal=true"},
    {ATTEND "[1,7,400], [1,401,400], [1,401,3], boolean[7,401])"},
    {ATTEND "[2,1,8], [2,16,8], [2,16,8], [2,1,1], const []{0.3}, [2,1,1])"},
    {ATTEND "[1,2,3], [1,2,4], [1,2,3])", .error = "do not fit"},
    {ATTEND "[2,2,3], [3,2,3], [1,2,3])", .error = "do not broadcast"},
    {EVEN ", [3,2])", .error = "mask [3,2]"},
    {EVEN ", i32[2,2])", .error = "i32"},
    {EVEN ", const []{0}, [2])", .error = "scale"},
};

#define HEADS(name, order)                                                                                   \
    name "0 = Reshape([2,9,12], const i64[4]{2,9,3,4}) special_zero=false; " name " = Transpose(" name       \
         "0, const i64[4]{" order "}); "
#define QKV(key_order) HEADS("q", "0,2,1,3") HEADS("k", key_order) HEADS("v", "0,2,1,3")
#define MERGE "t = Transpose(y, const i64[4]{0,2,1,3}); Reshape(t, const i64[3]{2,9,12}) special_zero=false"
#define FUSED "ScaledDotProductAttention=1 MatMul=0 Transpose=0"
#define CENTRE "x = [2,5,24]; m = ReduceMean(x, const i64[1]{-1}) keep_dims=true; d = Subtract(x, m); "
#define VARIANCE "v = ReduceMean(s, const i64[1]{2}) keep_dims=true; e = Add(v, const []{0.01}); "

#define BLOCK                                                                                                \
    "x = Add([2,5,8], [2,5,1]); p = MatMul(x, const [8,6]); h = Gelu(p); q = MatMul(h, const [6,8]); r = "   \
    "Add(q, x); "                                                                                            \
    "y = MVN(r, const i64[1]{2}) eps=0.01 eps_mode=inside_sqrt normalize_variance=true; "

static const test_case rewrites[] = {
    {QKV("0,2,1,3") "y = " ATTEND "q, k, v); " MERGE, .plan = FUSED},
    {QKV("0,2,3,1") "s = MatMul(q, k); d = Divide(s, const []{2}); m = Add([2,1,1,9], d); p = SoftMax(m) "
                    "axis=3; y = MatMul(p, v); " MERGE,
     .plan = FUSED},
    {"s = MatMul([6,5,4], [6,7,4]) transpose_b=true; r = Reshape(s, const i64[4]{2,3,5,7}) "
     "special_zero=false; m = Add(r, [2,1,5,7]); "
     "b = Reshape(m, const i64[3]{6,5,7}) special_zero=false; p = SoftMax(b) axis=-1; MatMul(p, [6,7,3])",
     .plan = FUSED},
    {QKV("0,2,3,1") "a = Multiply(q, const []{0.5}); b = Multiply(const [1]{0.7}, k); s = MatMul(a, b); "
                    "m = Add(s, const [2,1,1,1]{0,0}); p = SoftMax(m) axis=3; n = IsNaN(p); "
                    "w = Select(n, const []{0}, p); y = MatMul(w, v); " MERGE,
     .plan = FUSED " Multiply=0 Select=0"},
    {"s = MatMul([2,1]{1,1}, [1,2]{1,1}); m = Add(s, [2,2]{0,0,-inf,-inf}); p = SoftMax(m) axis=1; "
     "n = IsNaN(p); w = Select(n, const []{0}, p); MatMul(w, [2,1]{2,4})",
     "[2,1]{3,0}", .plan = "MatMul=0"},
    {"s = MatMul([2,5,4], [2,4,5]); p = SoftMax(s) axis=2; n = IsNaN(p); w = Select(n, const []{1}, p); "
     "MatMul(w, [2,5,3])",
     .plan = "MatMul=2"},
    {"s = MatMul([2,5,4], [2,4,5]); p = SoftMax(s) axis=1; MatMul(p, [2,5,3])", .plan = "MatMul=2"},
    {"s = MatMul([2,5,4], [2,4,5]); p = SoftMax(s) axis=2; MatMul(p, [2,5,3]); output(p)",
     .plan = "MatMul=2"},
    {"q = Transpose([2,4,9], const i64[3]{0,2,1}); y = " ATTEND
     "q, q, q); Transpose(y, const i64[3]{0,2,1})"},

    {"n = MVN([2,5,24], const i64[1]{-1}) eps=1e-5 eps_mode=inside_sqrt normalize_variance=true; s = "
     "Multiply(n, const [1,1,24]); Add(s, const [24])",
     .plan = "nodes=3"},
    {CENTRE "s = Power(d, const []{2}); " VARIANCE "r = Sqrt(e); n = Divide(d, r); Multiply(const [24], n)",
     .plan = "nodes=3"},
    {CENTRE "s = Multiply(d, d); " VARIANCE "r = Power(e, const []{-0.5}); Multiply(r, d)",
     .plan = "nodes=3"},
    {CENTRE "s = Power(d, const []{4}); " VARIANCE "r = Sqrt(e); Divide(d, r)", .plan = "ReduceMean=2"},

    {"x = [3,40]~-4:4; u = Divide(x, const []{1.4142135}); e = Erf(u); a = Add(e, const []{1}); m = "
     "Multiply(x, a); Multiply(m, const []{0.5})",
     .plan = "nodes=3 Gelu=1"},
    {"x = [3,40]~-4:4; c = Power(x, const []{3}); k = Multiply(c, const []{0.044715}); s = Add(x, k); u = "
     "Multiply(s, const []{0.7978846}); "
     "t = Tanh(u); a = Add(const []{1}, t); h = Multiply(x, const []{0.5}); Multiply(h, a)",
     .plan = "nodes=3 Gelu=1"},
    {"x = [3,40]; u = Divide(x, const []{1.5}); e = Erf(u); a = Add(e, const []{1}); m = Multiply(x, a); "
     "Multiply(m, const []{0.5})",
     .plan = "Gelu=0"},

    {"t = Convert(const f16[3,2]{1,2,3,4,5,6}) destination_type=f32; Gather(t, i32[1,2]{2,0}, const "
     "i64[]{0})",
     .expect = "[1,2,2]{5,6,1,2}", .plan = "Convert=1"},

    {BLOCK "Gather(y, const i64[]{-2}, const i64[]{1})", .expect = "[2,8]", .plan = "Gather=2"},
    {BLOCK "Gather(y, const i64[1]{1}, const i64[]{0})", .expect = "[1,5,8]", .plan = "Gather=2"},
    {BLOCK "Gather(y, const i64[]{0}, const i64[]{1}); output(h)", .expect = "[2,5,6]; [2,8]"},
    {BLOCK "Gather(y, const i64[]{3}, const i64[]{2})", .expect = "[2,5]", .plan = "Gather=1"},
};

int main(void) {
    return TEST_RUN_CASES(attention) + TEST_RUN_CASES(rewrites);
}
