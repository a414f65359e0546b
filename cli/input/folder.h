/* The files that a folder stands for, and how those of two folders go together. */
#ifndef CLI_FOLDER_H
#define CLI_FOLDER_H

#include "cli/options/arguments.h"

/* Adds the paths of the pictures and arrays in the folder to `files`, in natural order; with --recursive,
 * those in its sub-folders too. It reports everything else, and adds that to `left_out`. */
bool folder_list(const arguments *args, const char *path, text_list *files, text_list *left_out);

/* The first position at which two lists of paths, of one length, name different things; -1 if there is none.
 * Folders and extensions do not count, nor do the words with which all the names of a list start or end. */
int first_stranger(const text_list *a, const text_list *b);

#endif
