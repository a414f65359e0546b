/* Shared libraries that are loaded by the first file that needs them, so that they cost other runs nothing.
 */
#ifndef CLI_ON_DEMAND_H
#define CLI_ON_DEMAND_H

#include "cli/base/support.h"

/* For a list of names: a struct's pointer to each function, and the texts of the names. */
#define FUNCTION_POINTER(name) __typeof__(name) *(name);
#define FUNCTION_NAME(name) #name,

/* Fills a struct of pointers, which starts as zeros, once. `names` ends in NULL. `path` is for messages. */
bool load_on_demand(const char *path, const char *library, const char *const *names, void *functions);

#endif
