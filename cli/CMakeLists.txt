find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)

# The library's objects are linked in, so the program starts sooner and works wherever it is copied. It exports
# the API for the extensions that it loads.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
add_executable(irrun_cli ${cli_sources} ${library_objects})
set_target_properties(irrun_cli PROPERTIES
  OUTPUT_NAME irrun RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ENABLE_EXPORTS ON)
target_include_directories(irrun_cli PRIVATE .. ../include ${JANSSON_INCLUDE_DIR} ${EXIF_INCLUDE_DIR})
target_link_libraries(irrun_cli PRIVATE ${library_dependencies} PNG::PNG JPEG::JPEG ${JANSSON_LIBRARY} ${EXIF_LIBRARY})
