#include "parser/export/markup.h"

#include <inttypes.h>
#include <libxml/chvalid.h>
#include <libxml/tree.h>
#include <string.h>

static void begin_line(irr_markup *xml) {
    fprintf(xml->stream, "%s%*s", xml->in_tag ? ">\n" : "", xml->in_text ? 0 : xml->depth, "");
    xml->in_tag = xml->in_text = false;
}

void irr_markup_begin(irr_markup *xml, const char *name) {
    begin_line(xml);
    fprintf(xml->stream, "<%s", name);
    xml->in_tag = true;
    xml->depth++;
}

void irr_markup_end(irr_markup *xml, const char *name) {
    xml->depth--;
    if (xml->in_tag)
        fputs("/>\n", xml->stream);
    else
        fprintf(xml->stream, "%*s</%s>\n", xml->in_text ? 0 : xml->depth, "", name);
    xml->in_tag = xml->in_text = false;
}

void irr_markup_element(irr_markup *xml, const char *name, int64_t number) {
    begin_line(xml);
    fprintf(xml->stream, "<%s>%" PRId64 "</%s>\n", name, number, name);
}

static void write_escaped(irr_markup *xml, const char *text, bool in_list) {
    for (const char *next = text; *next;) {
        int length = (int)strnlen(next, 4);
        const int character = xmlGetUTF8Char(BAD_CAST next, &length);
        const bool control = character > 0 && character < ' '; /* XML forbids most, but OpenVINO does not */
        if (!control && !xmlIsCharQ(character)) {
            xml->unwritable = text;
            return;
        }
        if (in_list && *next == ',')
            fputc('\\', xml->stream);
        if (control || strchr("<>&\"", *next))
            fprintf(xml->stream, "&#%d;", character);
        else
            fwrite(next, 1, (size_t)length, xml->stream);
        next += length;
    }
}

void irr_markup_content(irr_markup *xml, const char *text) {
    fputs(xml->in_tag ? ">" : "", xml->stream);
    xml->in_tag = false;
    xml->in_text = true;
    write_escaped(xml, text, false);
}

void irr_markup_text(irr_markup *xml, const char *key, const char *text) {
    if (xmlValidateNCName(BAD_CAST key, 0) != 0)
        xml->unwritable = key;
    fprintf(xml->stream, " %s=\"", key);
    write_escaped(xml, text, false);
    fputc('"', xml->stream);
}

void irr_markup_number(irr_markup *xml, const char *key, int64_t number) {
    fprintf(xml->stream, " %s=\"%" PRId64 "\"", key, number);
}

void irr_markup_list(irr_markup *xml, const char *key, int count, const char *const *items) {
    fprintf(xml->stream, " %s=\"", key);
    for (int i = 0; i < count; i++) {
        fputs(i ? "," : "", xml->stream);
        write_escaped(xml, items[i], true);
    }
    fputc('"', xml->stream);
}
