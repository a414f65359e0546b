# The package is put together in the build folder, so that PYTHONPATH=build/python finds it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB binding_sources CONFIGURE_DEPENDS *.c)
Python_add_library(irrun_python MODULE WITH_SOABI ${binding_sources})
target_link_libraries(irrun_python PRIVATE irrun_shared)
set_target_properties(irrun_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY irrun INSTALL_RPATH $ORIGIN C_VISIBILITY_PRESET hidden)

file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} irrun/*.py)
foreach(file ${package_files})
  configure_file(${file} ${file} COPYONLY)
endforeach()

# A wheel holds the shared library, which custom layers link to as well, under its soname alone.
if(SKBUILD)
  install(TARGETS irrun_python DESTINATION irrun COMPONENT wheel)
  install(PROGRAMS $<TARGET_FILE:irrun_shared> RENAME libirrun.so.${PROJECT_VERSION_MAJOR}
    DESTINATION irrun COMPONENT wheel)
  install(TARGETS irrun_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()
