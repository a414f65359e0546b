/* An output in a few lines for a person, or as JSON: the best classes, the detections, or the range. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "cli/formats/json.h"
#include "cli/output/meaning.h"

void print_summary(const meaning *output);

/* Goes on with a JSON object that has a field already. */
void write_summary_fields(FILE *stream, const meaning *output);

#endif
