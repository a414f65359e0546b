/* How far an output is from another evaluation of it. Infinite if they differ in shape, or in what is finite.
 */
#ifndef CLI_DIFFERENCE_H
#define CLI_DIFFERENCE_H

#include "cli/base/support.h"

/* The norm of the difference, over that of `exact`. */
double relative_difference(const irr_tensor *rough, const irr_tensor *exact);

/* Whether it is rows of image, class, score and two corners from one of the report's DetectionOutput layers.
 */
bool holds_detections(const irr_tensor *output, const irr_report *report);

/* The most by which a detection with a score over 0.5, on either side, differs from the nearest one of the
 * other. Their order does not count. */
double detection_difference(const irr_tensor *rough, const irr_tensor *exact);

#endif
