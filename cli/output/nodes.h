/* A plan's nodes and their times: as a table, as JSON, and as a trace. */
#ifndef CLI_NODES_H
#define CLI_NODES_H

#include "cli/formats/json.h"

/* `peak` is the GFLOP/s that the plan's threads could reach together; 0 leaves out the times. */
void print_node_table(const irr_report *report, double peak);
json_t *nodes_to_json(const irr_report *report, double peak);

/* In the Trace Event format of Chrome and Perfetto. */
bool write_trace(const char *path, const irr_report *report);

#endif
