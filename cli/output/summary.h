/* An output in a few lines for a person, or as JSON: the best classes, the detections, or the range. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "cli/formats/json.h"
#include "cli/output/meaning.h"

void print_summary(const meaning *output, const text_list *labels);
void add_summary_to_json(const meaning *output, const text_list *labels, json_t *object);

#endif
