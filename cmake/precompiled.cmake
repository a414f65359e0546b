# Most of the time that a small kernel takes to compile goes into the header of intrinsics, so each target of kernels
# parses it once. A compiler cache does better without that.
if(CMAKE_C_COMPILER_LAUNCHER OR CMAKE_DISABLE_PRECOMPILE_HEADERS)
  return()
endif()

get_directory_property(targets BUILDSYSTEM_TARGETS)
foreach(target ${targets})
  get_target_property(definitions ${target} COMPILE_DEFINITIONS)
  get_target_property(options ${target} COMPILE_OPTIONS)
  if(options MATCHES "-include;([^;]+)") # the emulation; nothing may come before a precompiled header
    target_precompile_headers(${target} PRIVATE ${CMAKE_MATCH_1})
    list(REMOVE_ITEM options -include ${CMAKE_MATCH_1})
    set_target_properties(${target} PROPERTIES COMPILE_OPTIONS "${options}")
  elseif(definitions MATCHES "IRR_TARGET_AVX")
    target_precompile_headers(${target} PRIVATE <immintrin.h>)
  elseif(definitions MATCHES "IRR_TARGET_NEON")
    target_precompile_headers(${target} PRIVATE <arm_neon.h>)
  endif()
endforeach()
