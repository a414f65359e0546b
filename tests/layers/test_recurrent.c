/* Recurrent cells and sequences. With ReLU for every activation the worked values are integers. */
#include "tests/support/harness.h"

#define COUNTING "RNNSequence([2,3,1]{1,2,3,4,5,6}, "
#define LSTM_INPUTS "[1,1]{1}, [1,1]{2}, [1,1]{3}, const [4,1]{1,2,3,4}, const [4,1]{1}"
#define RELU " hidden_size=1 activations=relu,relu,relu"

static const test_case cases[] = {
    {"RNNCell([1,1]{1}, [1,1]{2}, [1,1]{0.5}, [1,1]{0.25}, [1]{-0.5}) hidden_size=1",
     .expect = "[1,1]{0.46211716}"},
    {"RNNCell([1,1]{5}, [1,1]{0}, const [1,1]{1}, const [1,1]{1}) clip=2" RELU, .expect = "[1,1]{2}"},
    {"RNNCell([1,1]{1}, [1,1]{0}, [1,1]{1}, [1,1]{1}) hidden_size=1 activations=hardsigmoid "
     "activations_alpha=0.25",
     .expect = "[1,1]{0.75}"},

    /* The gates are 3, 4, 5 and 6. */
    {"h, c = LSTMCell(" LSTM_INPUTS ")" RELU, .expect = "[1,1]{174}; [1,1]{29}"},
    {"h, c = LSTMCell(" LSTM_INPUTS ") weights_format=iofc" RELU, .expect = "[1,1]{132}; [1,1]{33}"},
    {"h, c = LSTMCell(" LSTM_INPUTS ", [4]{0,0,-4,0}) input_forget=true" RELU,
     .expect = "[1,1]{42}; [1,1]{7}"},
    {"h, c = LSTMCell(" LSTM_INPUTS ", [4]{0}, [3]{1,0,1})" RELU, .expect = "[1,1]{1672}; [1,1]{38}"},

    /* Update 3 and reset 4; the candidate is 3 + 4 * 2, or 3 + 4 * (2 + 1). */
    {"GRUCell([1,1]{1}, [1,1]{2}, const [3,1]{1,2,3}, const [3,1]{1})" RELU, .expect = "[1,1]{-16}"},
    {"GRUCell([1,1]{1}, [1,1]{2}, const [3,1]{1,2,3}, const [3,1]{1}, [4]{0,0,0,1}) "
     "linear_before_reset=true" RELU,
     .expect = "[1,1]{-24}"},

    {"y, h = " COUNTING "[2,1,1]{0}, i32[2]{3,2}, [1,1,1]{1}, [1,1,1]{1}, [1,1]{0}) direction=reverse" RELU,
     .expect = "[2,1,3,1]{6,5,3,9,5,0}; [2,1,1]{6,9}"},
    {"y, h = " COUNTING "[2,2,1]{0,0,7,8}, i64[2]{3,0}, const [2,1,1]{1}, const [2,1,1]{1}, [2,1]{0}) "
     "direction=bidirectional" RELU,
     .expect = "[2,2,3,1]{1,3,6,6,5,3,0,0,0,0,0,0}; [2,2,1]{6,6,0,0}"},
    {"y, h = RNNSequence([1,0,2], [1,1,1]{7}, i32[1]{0}, [1,1,2], [1,1,1], [1,1]) hidden_size=1",
     .expect = "[1,1,0,1]; [1,1,1]{0}"},
    {"y, h, c = LSTMSequence([1,2,1], [1,1,1]{7}, [1,1,1]{8}, i32[1]{0}, const [1,4,1], const [1,4,1], "
     "[1,4]) hidden_size=1",
     .expect = "[1,1,2,1]{0}; [1,1,1]{0}; [1,1,1]{0}"},

    {"y, h, c = LSTMSequence([3,5,7], [3,2,19], [3,2,19], i32[3]{5,1,4}, const [2,76,7], const [2,76,19], "
     "const [2,76]) hidden_size=19 direction=bidirectional",
     .plan = "y.kernel=packed"},
    {"y, h = GRUSequence([1,6,9], [1,2,33], i32[1]{6}, const [2,99,9], const [2,99,33], const [2,99]) "
     "hidden_size=33 direction=bidirectional clip=0.8"},
    {"y, h = GRUSequence([7,3,9], [7,1,16], i32[7]~1:3, const [1,48,9], const [1,48,16], const [1,64]) "
     "hidden_size=16 linear_before_reset=true"},

    {"y, h = " COUNTING "[2,1,1], i32[2]{3,4}, [1,1,1], [1,1,1], [1,1]) hidden_size=1", .error = "length 4"},
    {"y, h = " COUNTING "[2,1,1], i32[1]{3}, [1,1,1], [1,1,1], [1,1]) hidden_size=1",
     .error = "lengths are [1]"},
    {"h, c = LSTMCell(" LSTM_INPUTS ") hidden_size=2", .error = "hidden state"},
    {"h, c = LSTMCell(" LSTM_INPUTS ") hidden_size=0", .error = "hidden_size"},
    {"h, c = LSTMCell(" LSTM_INPUTS ", [3]) hidden_size=1", .error = "B is"},
    {"h, c = LSTMCell(" LSTM_INPUTS ") hidden_size=1 activations=relu,tanh", .error = "must list 3"},
    {"h, c = LSTMCell(" LSTM_INPUTS ") hidden_size=1 clip=-1", .error = "clip"},
    {"GRUCell([1,2], [1,1], [3,1], [3,1]) hidden_size=1", .error = "W is"},
};

int main(void) {
    return TEST_RUN_CASES(cases);
}
