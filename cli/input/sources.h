/* Which files feed which inputs. A job is one run, with one file per input. */
#ifndef CLI_SOURCES_H
#define CLI_SOURCES_H

#include "cli/options/arguments.h"

typedef struct sources {
    int input_count, job_count;
    text_list *files;   /* per input: none, one for all jobs, or one per job */
    text_list *places;  /* per input and file: its sub-folder, which is empty or ends in a slash */
    bool *has_folder;   /* per input */
    text_list left_out; /* what else the folders hold */
    int leading;        /* the first input with the most files, after which jobs are named */
    bool many;          /* a folder or several files were given, even if that makes one job */
} sources;

/* Free the result after a failure too. */
bool sources_find(const arguments *args, const irr_network *network, sources *result);
void sources_free(sources *self);

/* NULL if the input has no file. */
const char *sources_file(const sources *self, int job, int input);

/* The sub-folder of the file after which the job is named. */
const char *sources_place(const sources *self, int job);

#endif
