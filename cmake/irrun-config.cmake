# Gives irrun::irrun, the shared library, and irrun::static where the development files of libxml2,
# libyaml and nanopb are found.

include(${CMAKE_CURRENT_LIST_DIR}/irrun-shared.cmake)

find_package(Threads QUIET)
find_package(LibXml2 QUIET)
find_library(IRRUN_YAML_LIBRARY yaml)
find_library(IRRUN_NANOPB_LIBRARY protobuf-nanopb)
if(Threads_FOUND AND LibXml2_FOUND AND IRRUN_YAML_LIBRARY AND IRRUN_NANOPB_LIBRARY)
  include(${CMAKE_CURRENT_LIST_DIR}/irrun-static.cmake)
endif()
