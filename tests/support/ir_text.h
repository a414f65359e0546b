/* Pieces of IR as string literals. A layer's inputs are ports 0 and 1, and its output is port 9. */
#ifndef IRR_TESTS_IR_TEXT_H
#define IRR_TESTS_IR_TEXT_H

#define IR_GRAPH(layers, edges) "<layers>" layers "</layers><edges>" edges "</edges>"
#define IR_NET(version, layers, edges) "<net version='" #version "'>" IR_GRAPH(layers, edges) "</net>"
#define IR_EDGE(from, to, port)                                                                              \
    "<edge from-layer='" #from "' from-port='9' to-layer='" #to "' to-port='" #port "'/>"

#define IR_LAYER(id, name, type, contents)                                                                   \
    "<layer id='" #id "' name='" name "' type='" type "' version='opset1'>" contents "</layer>"
#define IR_DIM(size) "<dim>" #size "</dim>"
#define IR_ONE_INPUT "<input><port id='0'/></input>"
#define IR_TWO_INPUTS "<input><port id='0'/><port id='1'/></input>"
#define IR_OUTPUT_WITH(attributes, dims) "<output><port id='9' " attributes ">" dims "</port></output>"
#define IR_OUTPUT(dims) IR_OUTPUT_WITH("", dims)

#define IR_PARAMETER(id, name, type, shape)                                                                  \
    IR_LAYER(id, name, "Parameter", "<data element_type='" type "' shape='" shape "'/>" IR_OUTPUT(""))
#define IR_CONST(id, type, shape, offset, size)                                                              \
    IR_LAYER(id, "c" #id, "Const",                                                                           \
             "<data element_type='" type "' shape='" shape "' offset='" #offset "' size='" #size             \
             "'/>" IR_OUTPUT(""))
#define IR_RESULT(id) IR_LAYER(id, "r" #id, "Result", IR_ONE_INPUT)
#define IR_LEGACY_INPUT(id, name, dims) IR_LAYER(id, name, "Input", IR_OUTPUT(dims))

/* y = x + the constant with id 1, for x of shape [2]. */
#define IR_SUM_WITH(constant)                                                                                \
    IR_NET(11,                                                                                               \
           IR_PARAMETER(0, "x", "f32", "2")                                                                  \
               constant IR_LAYER(2, "y", "Add", IR_TWO_INPUTS IR_OUTPUT(IR_DIM(2))) IR_RESULT(3),            \
           IR_EDGE(0, 2, 0) IR_EDGE(1, 2, 1) IR_EDGE(2, 3, 0))
#define IR_SUM IR_SUM_WITH(IR_CONST(1, "f32", "2", 0, 8))

#endif
