find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
find_path(TIFF_INCLUDE_DIR tiffio.h REQUIRED)
find_path(WEBP_INCLUDE_DIR webp/demux.h REQUIRED)

# The library's objects are linked in, so the program starts sooner and works wherever it is copied. It exports
# the API for the extensions that it loads.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
add_executable(irrun_cli ${cli_sources} ${library_objects})
set_target_properties(irrun_cli PROPERTIES
  OUTPUT_NAME irrun RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ENABLE_EXPORTS ON)
target_include_directories(irrun_cli PRIVATE .. ../include ${JANSSON_INCLUDE_DIR} ${EXIF_INCLUDE_DIR})
target_link_libraries(irrun_cli PRIVATE ${library_dependencies} PNG::PNG JPEG::JPEG ${JANSSON_LIBRARY} ${EXIF_LIBRARY})
target_include_directories(irrun_cli SYSTEM PRIVATE ${STB_INCLUDE_DIR} ${TIFF_INCLUDE_DIR} ${WEBP_INCLUDE_DIR})

# These are not linked, but loaded by their sonames when a file needs them. Debian names its packages likewise.
foreach(name tiff webpdemux)
  string(TOUPPER ${name} upper_name)
  find_library(${upper_name}_LIBRARY ${name} REQUIRED)
  get_filename_component(file ${${upper_name}_LIBRARY} REALPATH)
  string(REGEX MATCH "lib${name}\\.so\\.[0-9]+" soname ${file})
  target_compile_definitions(irrun_cli PRIVATE ${upper_name}_SONAME="${soname}")
  string(REPLACE .so. "" package "${soname}")
  list(APPEND on_demand_packages ${package})
endforeach()
set(on_demand_packages ${on_demand_packages} PARENT_SCOPE)
