/* The bytes of an XML or weights file. */
#ifndef IRR_PARSER_FILE_H
#define IRR_PARSER_FILE_H

#include "runtime/base/memory.h"

typedef struct irr_file {
    const char *data;
    size_t size;
} irr_file;

/* Fails with IRR_ERROR_FILE: "cannot <action>: <errno's text>". */
irr_status irr_file_error(const char *action);

/* The two functions below look no further than this into a file. */
#define IRR_SIGNATURE_BYTES 64

bool irr_file_is_xml(irr_file file);

/* What a file is that cannot be part of any IR, such as "a Git LFS pointer"; NULL if it is not recognised. */
const char *irr_file_foreign_kind(irr_file file);

/* The path of the .bin beside an XML file; NULL without memory. */
const char *irr_weights_path_beside(irr_region *region, const char *xml_path);

#endif
