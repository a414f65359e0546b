# Each test_*.c is one cmocka executable, and one CTest test.

find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC PkgConfig::cmocka Threads::Threads m)
if(IRRUN_EMULATE_AVX512 OR CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(test_support PUBLIC TEST_EMULATED=1)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS */test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  # The shared library hides everything but the public API.
  file(STRINGS ${source} internal_includes REGEX "^#include \"(runtime|layers|parser)/")
  if(internal_includes)
    target_link_libraries(${name} PRIVATE test_support irrun_static)
  else()
    target_link_libraries(${name} PRIVATE test_support irrun_shared)
  endif()
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# A locale with a decimal comma, since few machines have one installed. The test skips without it.
if(NOT EXISTS ${CMAKE_CURRENT_BINARY_DIR}/de_DE/LC_NUMERIC)
  execute_process(COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/de_DE ERROR_QUIET)
endif()
set_tests_properties(test_parser PROPERTIES ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})

add_library(soft_threshold MODULE ${PROJECT_SOURCE_DIR}/examples/soft_threshold.c)
target_link_libraries(soft_threshold PRIVATE irrun_shared)
add_dependencies(test_custom_layers soft_threshold)
target_compile_definitions(test_custom_layers PRIVATE EXTENSION="$<TARGET_FILE:soft_threshold>"
  NOT_AN_EXTENSION="$<TARGET_FILE:irrun_shared>")

foreach(name test_random_graphs test_integer_graphs)
  target_link_options(${name} PRIVATE LINKER:--wrap=irr_cpu_cache_bytes)
endforeach()

target_link_libraries(test_allocation PRIVATE LibXml2::LibXml2)
target_link_options(test_allocation PRIVATE
  LINKER:--wrap=posix_memalign,--wrap=free,--wrap=pthread_create,--wrap=pthread_join)

# tests/python builds and runs these as a user would; here the compiler's warnings and the linter see them.
if(IRRUN_CLI)
  find_package(PNG REQUIRED)
  foreach(example classify generate serve)
    add_executable(${example} ${PROJECT_SOURCE_DIR}/examples/${example}.c)
    target_link_libraries(${example} PRIVATE irrun_shared PNG::PNG)
  endforeach()
endif()

# The scripts beside the fuzzers build them; this target only shows them to the linter.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_sources PRIVATE test_support LibXml2::LibXml2)

target_compile_definitions(test_matmul PRIVATE IRR_OPENBLAS_PATH="${IRRUN_OPENBLAS}")
