// Writes an ONNX graph, one node at a time. A tensor is a Symbol, of which only the name is set.
#pragma once

#include "common/base/buffer.h"
#include "tools/export/export.h"

// ONNX's numbers for the types of tensors.
typedef enum {
    ONNX_FLOAT = 1,
    ONNX_UINT8 = 2,
    ONNX_INT32 = 6,
    ONNX_INT64 = 7,
    ONNX_BOOL = 9,
} OnnxType;

// Starts as {0}.
typedef struct {
    Buffer packed;
    int values; // named so far
} Graph;

typedef struct {
    int count;
    int64_t items[4];
} Ints;

#define INTS(...) ((Ints){.count = COUNT_OF(((int64_t[]){__VA_ARGS__})), .items = {__VA_ARGS__}})
#define SCALAR ((Ints){0})

// It is the list if that has items, or else the real if that is not 0, or else the integer.
typedef struct {
    const char *name; // NULL ends a node's attributes
    Ints list;
    float real;
    int64_t integer;
} Attribute;

enum { NODE_MAX_INPUTS = SPACES_MAX_ACTIONS, NODE_MAX_ATTRIBUTES = 3 };

typedef struct {
    const char *op;
    Symbol inputs[NODE_MAX_INPUTS]; // up to the first without a name
    Attribute attributes[NODE_MAX_ATTRIBUTES];
} Node;

// Both put a batch axis of any length before the port's shape.
Symbol graph_input(Graph *graph, const Port *port);
void graph_output(Graph *graph, const Port *port, Symbol value);

Symbol graph_floats(Graph *graph, const float *values, Ints shape);
Symbol graph_ints(Graph *graph, Ints values);

Symbol graph_node(Graph *graph, const Node *node);
#define NODE(graph, type, ...) graph_node((graph), &(Node){.op = (type), .inputs = __VA_ARGS__})

// Appends the model's file to `out`, and frees the graph. `policy` and `spaces` are for its
// metadata, and `spaces` may be NULL.
void graph_finish(Graph *graph, Buffer *out, const char *description, const char *policy,
                  const char *spaces);
