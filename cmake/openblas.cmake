# The library loads OpenBLAS when a plan first needs it; nothing links to it, and it may be installed later. Only a
# serial build will do: a threaded one starts spinning threads as it is loaded.
set(IRRUN_OPENBLAS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-serial/libopenblas.so.0
  CACHE FILEPATH "Where a serial build of OpenBLAS is at run time")
set_source_files_properties(layers/common/blas.c PROPERTIES
  COMPILE_DEFINITIONS "IRR_OPENBLAS_PATH=\"${IRRUN_OPENBLAS}\"")
