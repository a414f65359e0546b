# Gives irrun::irrun, the shared library, and irrun::static where libxml2's development files are found.

include(${CMAKE_CURRENT_LIST_DIR}/irrun-shared.cmake)

find_package(Threads QUIET)
find_package(LibXml2 QUIET)
if(Threads_FOUND AND LibXml2_FOUND)
  include(${CMAKE_CURRENT_LIST_DIR}/irrun-static.cmake)
endif()
