/* Writes indented XML to a stream. It allocates nothing: libxml2's writer prints and leaks when it cannot. */
#ifndef IRR_PARSER_MARKUP_H
#define IRR_PARSER_MARKUP_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set `stream`, and zero the rest. Failures to write are left in the stream, for ferror(). */
typedef struct irr_markup {
    FILE *stream;
    int depth;
    bool in_tag, in_text;
    const char *unwritable; /* a key or text that XML cannot hold, if there was one */
} irr_markup;

void irr_markup_begin(irr_markup *xml, const char *name);
void irr_markup_end(irr_markup *xml, const char *name);

/* An element that holds only a number. */
void irr_markup_element(irr_markup *xml, const char *name, int64_t number);

/* A piece of the text of the open element. */
void irr_markup_content(irr_markup *xml, const char *text);

/* Attributes of the element just begun. In a list, commas separate the items, and are escaped inside them. */
void irr_markup_text(irr_markup *xml, const char *key, const char *text);
void irr_markup_number(irr_markup *xml, const char *key, int64_t number);
void irr_markup_list(irr_markup *xml, const char *key, int count, const char *const *items);

#endif
