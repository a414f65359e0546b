/* A plan's nodes and their times: as a table, as JSON, and as a trace. */
#ifndef CLI_NODES_H
#define CLI_NODES_H

#include "cli/formats/json.h"

/* The GFLOP/s and GOP/s that a plan's threads could reach together; the second is 0 if no node needs it. */
typedef struct peaks {
    double floats, integers;
} peaks;

peaks measure_peaks(const irr_plan *plan, const irr_report *report);

/* Without `peak`, these leave out the times. */
void print_node_table(const irr_report *report, const peaks *peak);
json_t *nodes_to_json(const irr_report *report, const peaks *peak);

/* In the Trace Event format of Chrome and Perfetto. */
bool write_trace(const char *path, const irr_report *report);

#endif
