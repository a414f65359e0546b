/* An input of ir.c as a tree, for the code that changes it. */
#ifndef IRR_TESTS_FUZZ_IR_INPUT_H
#define IRR_TESTS_FUZZ_IR_INPUT_H

#include "runtime/base/memory.h"
#include <libxml/parser.h>

enum { MAX_ELEMENTS = 4096 };

typedef struct fuzz_input {
    unsigned seed;
    xmlDocPtr document;  /* NULL if the XML is broken; the user frees it */
    const uint8_t *tail; /* the zero byte and the weights */
    size_t tail_size;
    int count;
    xmlNodePtr elements[MAX_ELEMENTS]; /* in document order */
} fuzz_input;

void input_parse(fuzz_input *input, const uint8_t *data, size_t size, unsigned seed);

/* Writes the tree and the tail to `data`, which may hold the tail. Returns the size, or 0 if they do not fit.
 */
size_t input_write(const fuzz_input *input, uint8_t *data, size_t capacity);

/* Seeded choices. pick_element() takes any element if none has the name. */
int below(fuzz_input *input, int limit);
#define PICK(input, array) ((array)[below(input, IRR_LENGTH(array))])
xmlNodePtr pick_element(fuzz_input *input, const char *name);

#endif
