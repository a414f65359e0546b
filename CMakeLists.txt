cmake_minimum_required(VERSION 3.18)
project(irrun VERSION 0.1.0 LANGUAGES C)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of the Release build" FORCE)
endif()

option(IRRUN_TESTS "Build the tests (needs cmocka)" OFF)
option(IRRUN_WERROR "Treat warnings as errors" OFF)
option(IRRUN_EMULATE_AVX512 "For tests: run the AVX-512 kernels over SIMDe on an AVX2 CPU" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
# Contraction is off so that a result does not depend on which copy of a loop computed it.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno $<$<BOOL:${IRRUN_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
find_package(LibXml2 REQUIRED)

include(cmake/library.cmake)

add_subdirectory(cli)
if(IRRUN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
