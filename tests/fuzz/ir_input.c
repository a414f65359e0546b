#include "tests/fuzz/ir_input.h"
#include <stdlib.h>
#include <string.h>

static void collect(fuzz_input *input, xmlNodePtr element) {
    for (; element && input->count < MAX_ELEMENTS; element = xmlNextElementSibling(element)) {
        input->elements[input->count++] = element;
        collect(input, xmlFirstElementChild(element));
    }
}

void input_parse(fuzz_input *input, const uint8_t *data, size_t size, unsigned seed) {
    const int flags = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_NOBLANKS;
    const size_t xml_size = strnlen((const char *)data, size);
    input->seed = seed;
    input->document = xmlReadMemory((const char *)data, (int)xml_size, NULL, "UTF-8", flags);
    input->tail = data + xml_size;
    input->tail_size = size - xml_size;
    input->count = 0;
    collect(input, xmlDocGetRootElement(input->document));
}

size_t input_write(const fuzz_input *input, uint8_t *data, size_t capacity) {
    xmlChar *text;
    int length;
    xmlDocDumpMemory(input->document, &text, &length);
    const bool fits = text && (size_t)length + input->tail_size <= capacity;
    if (fits) {
        memmove(data + length, input->tail, input->tail_size);
        memcpy(data, text, (size_t)length);
    }
    xmlFree(text);
    return fits ? (size_t)length + input->tail_size : 0;
}

int below(fuzz_input *input, int limit) {
    return rand_r(&input->seed) % limit;
}

xmlNodePtr pick_element(fuzz_input *input, const char *name) {
    xmlNodePtr chosen = input->elements[below(input, input->count)];
    for (int i = 0, seen = 0; i < input->count; i++)
        if (xmlStrEqual(input->elements[i]->name, BAD_CAST name) && below(input, ++seen) == 0)
            chosen = input->elements[i];
    return chosen;
}
