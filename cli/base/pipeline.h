/* Jobs that are worked on side by side, and finished one at a time in their order. */
#ifndef CLI_PIPELINE_H
#define CLI_PIPELINE_H

typedef struct pipeline {
    int job_count, lane_count;
    int window; /* a job starts only once the one this many before it is finished */
    void (*work)(void *context, int lane, int job);
    void (*finish)(void *context, int job);
    void *context;
} pipeline;

/* Each lane is a thread, and the first is the caller's. Those that cannot be started are done without. */
void pipeline_run(const pipeline *jobs);

#endif
