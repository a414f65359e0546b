/* Plain loops that the compiler turns into vector code. They mix elements of several widths, for which
 * vector.h has no words. */
#ifndef IRR_KERNELS_PACKETS_H
#define IRR_KERNELS_PACKETS_H

/* Elements that fill whole vectors of any width. */
#define IRR_PACKET 64

#ifdef __clang__
#define IRR_INDEPENDENT
#else
#define IRR_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Over `count` elements, a multiple of IRR_PACKET. An iteration may write only the element that it read. */
#define IRR_EACH_ELEMENT(i, count) IRR_INDEPENDENT for (int64_t i = 0; (i) < ((count) & -IRR_PACKET); (i)++)

#endif
