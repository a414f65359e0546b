# libirrun, shared and static, from one set of objects.

file(GLOB library_sources CONFIGURE_DEPENDS
  runtime/*.c layers/*.c layers/rewrites/*.c parser/*.c parser/legacy/*.c)
file(GLOB kernel_sources CONFIGURE_DEPENDS layers/kernels/*.c)

add_library(irrun_core OBJECT ${library_sources})
target_include_directories(irrun_core PRIVATE . include)
target_link_libraries(irrun_core PRIVATE LibXml2::LibXml2)
set(library_objects $<TARGET_OBJECTS:irrun_core>)

# The kernels are compiled once per instruction set; no other file gets these flags.
macro(irrun_add_kernels isa)
  string(TOUPPER ${isa} upper_isa)
  add_library(irrun_${isa} OBJECT ${kernel_sources})
  target_include_directories(irrun_${isa} PRIVATE . include)
  target_compile_definitions(irrun_${isa} PRIVATE IRR_TARGET_${upper_isa})
  target_compile_options(irrun_${isa} PRIVATE ${ARGN})
  list(APPEND library_objects $<TARGET_OBJECTS:irrun_${isa}>)
endmacro()

irrun_add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mf16c)
  irrun_add_kernels(avx2 ${avx2_flags})
  if(IRRUN_EMULATE_AVX512)
    irrun_add_kernels(avx512 ${avx2_flags} -DIRR_EMULATE_AVX512 -Wno-psabi -O1)
    set_source_files_properties(runtime/cpu.c PROPERTIES COMPILE_DEFINITIONS IRR_EMULATE_AVX512)
  else()
    irrun_add_kernels(avx512 ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  irrun_add_kernels(neon)
endif()

add_library(irrun_shared SHARED ${library_objects})
add_library(irrun_static STATIC ${library_objects})
foreach(library irrun_shared irrun_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME irrun)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE LibXml2::LibXml2 Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(irrun_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
add_library(irrun::irrun ALIAS irrun_shared)
