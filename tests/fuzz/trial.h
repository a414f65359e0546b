/* Takes a network to a plan, two bounded runs and an upgrade, under conditions that follow from its hash. */
#ifndef IRR_TESTS_FUZZ_TRIAL_H
#define IRR_TESTS_FUZZ_TRIAL_H

#include "parser/common/file.h"

/* Without `weights.data` it is read with random weights. */
void try_files(irr_file model, irr_file weights, int most_layers);

#endif
