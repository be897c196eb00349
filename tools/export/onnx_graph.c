// Packed messages that follow each other read as one. So each part is packed at once, as a graph of
// its own, and nothing needs to outlive its call.
#include "tools/export/onnx_graph.h"

#include "common/base/version.h"
#include "proto/onnx.pb-c.h"

// The oldest that have LayerNormalization, and so the most widely read.
enum { IR_VERSION = 8, OPERATOR_SET = 17 };

static void pack(Buffer *out, const ProtobufCMessage *message) {
    protobuf_c_message_pack(message,
                            buffer_extend(out, protobuf_c_message_get_packed_size(message)));
}

// No port's name has a dot.
static Symbol new_value(Graph *graph, const char *kind) {
    Symbol value = {0};
    text_format(value.name, sizeof value.name, "%s.%d", kind, graph->values++);
    return value;
}

static Symbol declare(Graph *graph, const Port *port, bool is_input) {
    static const OnnxType types[] = {
        [PORT_U8] = ONNX_UINT8, [PORT_F32] = ONNX_FLOAT, [PORT_CHOICE] = ONNX_INT64};
    Onnx__Dimension axes[PORT_MAX_RANK + 1], *list[PORT_MAX_RANK + 1];
    for (int i = 0; i <= port->rank; i++) {
        onnx__dimension__init(list[i] = &axes[i]);
        axes[i].has_dim_value = i > 0;
        if (i > 0) axes[i].dim_value = port->shape[i - 1];
    }
    axes[0].dim_param = "batch";
    Onnx__Shape shape = ONNX__SHAPE__INIT;
    shape.n_dim = (size_t)port->rank + 1;
    shape.dim = list;
    Onnx__TensorType tensor = ONNX__TENSOR_TYPE__INIT;
    tensor.elem_type = (int32_t)types[port->type];
    tensor.shape = &shape;
    Onnx__Type type = ONNX__TYPE__INIT;
    type.tensor_type = &tensor;

    Symbol value = {0};
    text_copy(value.name, sizeof value.name, port->name);
    Onnx__ValueInfo info = ONNX__VALUE_INFO__INIT;
    info.name = value.name;
    info.type = &type;
    Onnx__Graph part = ONNX__GRAPH__INIT;
    part.input = part.output = (Onnx__ValueInfo *[]){&info};
    part.n_input = is_input;
    part.n_output = !is_input;
    pack(&graph->packed, &part.base);
    return value;
}

static Symbol add_constant(Graph *graph, OnnxType type, const void *data, size_t size, Ints shape) {
    for (int i = 0; i < shape.count; i++) size *= (size_t)shape.items[i];
    Symbol value = new_value(graph, "constant");
    Onnx__Tensor tensor = ONNX__TENSOR__INIT;
    tensor.name = value.name;
    tensor.n_dims = (size_t)shape.count;
    tensor.dims = shape.items;
    tensor.data_type = (int32_t)type;
    tensor.raw_data = (ProtobufCBinaryData){size, (uint8_t *)data};
    Onnx__Graph part = ONNX__GRAPH__INIT;
    part.n_initializer = 1;
    part.initializer = (Onnx__Tensor *[]){&tensor};
    pack(&graph->packed, &part.base);
    return value;
}

Symbol graph_floats(Graph *graph, const float *values, Ints shape) {
    return add_constant(graph, ONNX_FLOAT, values, sizeof(float), shape);
}

Symbol graph_ints(Graph *graph, Ints values) {
    return add_constant(graph, ONNX_INT64, values.items, sizeof(int64_t), INTS(values.count));
}

static Onnx__Attribute attribute_message(const Attribute *attribute) {
    Onnx__Attribute message = ONNX__ATTRIBUTE__INIT;
    message.name = (char *)attribute->name;
    if (attribute->list.count > 0) {
        message.type = ONNX__ATTRIBUTE__KIND__INTS;
        message.n_ints = (size_t)attribute->list.count;
        message.ints = (int64_t *)attribute->list.items;
    } else if (attribute->real != 0) {
        message.type = ONNX__ATTRIBUTE__KIND__FLOAT;
        message.has_f = true;
        message.f = attribute->real;
    } else {
        message.type = ONNX__ATTRIBUTE__KIND__INT;
        message.has_i = true;
        message.i = attribute->integer;
    }
    return message;
}

static void add_node(Graph *graph, const Node *node, Symbol result) {
    Onnx__Node message = ONNX__NODE__INIT;
    Onnx__Attribute attributes[NODE_MAX_ATTRIBUTES], *list[NODE_MAX_ATTRIBUTES];
    char *inputs[NODE_MAX_INPUTS];
    for (int i = 0; i < NODE_MAX_INPUTS && node->inputs[i].name[0]; i++)
        inputs[message.n_input++] = (char *)node->inputs[i].name;
    for (int i = 0; i < NODE_MAX_ATTRIBUTES && node->attributes[i].name; i++) {
        attributes[i] = attribute_message(&node->attributes[i]);
        list[message.n_attribute++] = &attributes[i];
    }
    message.name = result.name;
    message.op_type = (char *)node->op;
    message.input = inputs;
    message.attribute = list;
    message.n_output = 1;
    message.output = (char *[]){result.name};
    Onnx__Graph part = ONNX__GRAPH__INIT;
    part.n_node = 1;
    part.node = (Onnx__Node *[]){&message};
    pack(&graph->packed, &part.base);
}

Symbol graph_node(Graph *graph, const Node *node) {
    Symbol result = new_value(graph, node->op);
    add_node(graph, node, result);
    return result;
}

Symbol graph_input(Graph *graph, const Port *port) { return declare(graph, port, true); }

void graph_output(Graph *graph, const Port *port, Symbol value) {
    add_node(graph, &(Node){.op = "Identity", .inputs = {value}}, declare(graph, port, false));
}

void graph_finish(Graph *graph, Buffer *out, const char *description, const char *policy,
                  const char *spaces) {
    Onnx__Graph part = ONNX__GRAPH__INIT;
    part.name = "policy";
    pack(&graph->packed, &part.base);

    Onnx__OperatorSet operators = ONNX__OPERATOR_SET__INIT;
    operators.version = OPERATOR_SET;
    Onnx__Property properties[] = {ONNX__PROPERTY__INIT, ONNX__PROPERTY__INIT};
    properties[0].key = "rondo.policy";
    properties[0].value = (char *)policy;
    properties[1].key = "rondo.spaces";
    properties[1].value = (char *)spaces;
    Onnx__Model model = ONNX__MODEL__INIT;
    model.ir_version = IR_VERSION;
    model.producer_name = "rondo";
    model.producer_version = RONDO_VERSION;
    model.doc_string = (char *)description;
    model.graph = (ProtobufCBinaryData){graph->packed.size, (uint8_t *)graph->packed.data};
    model.n_opset_import = 1;
    model.n_metadata_props = spaces ? 2 : 1;
    model.opset_import = (Onnx__OperatorSet *[]){&operators};
    model.metadata_props = (Onnx__Property *[]){&properties[0], &properties[1]};
    pack(out, &model.base);
    buffer_free(&graph->packed);
}
