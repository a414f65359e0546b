# The portable path loads OpenBLAS when it first needs it; nothing links to it. Only a serial build will do:
# a threaded one starts spinning threads as it is loaded.
find_file(IRRUN_OPENBLAS
  NAMES openblas-serial/libopenblas.so.0
  PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}
  NO_DEFAULT_PATH
  DOC "A serial build of OpenBLAS, for matrix products on the portable path")
if(IRRUN_OPENBLAS)
  set_source_files_properties(layers/product/blas.c PROPERTIES
    COMPILE_DEFINITIONS "IRR_OPENBLAS_PATH=\"${IRRUN_OPENBLAS}\"")
else()
  message(STATUS "No serial OpenBLAS: the portable path will multiply matrices by itself")
endif()
