# Windows, through Clang's MinGW target and the Universal C Runtime. GCC will not do, because it
# does not align the stack there for the vectors that it spills.
if(NOT CMAKE_C_COMPILER_ID STREQUAL Clang OR NOT MINGW)
  message(FATAL_ERROR "On Windows, Ridgeline needs Clang for MinGW, as in MSYS2's CLANG64")
endif()

set(RIDGE_OS windows)
set(RIDGE_SYSTEM_LIBRARIES advapi32 synchronization)
# Numbers are printed by the runtime, as by the program around us, and not by MinGW's own code.
add_compile_definitions(_WIN32_WINNT=0x0A00 _FILE_OFFSET_BITS=64 __USE_MINGW_ANSI_STDIO=0)
# The compiler's own libraries are linked in, and the main thread has as much stack as on Linux.
add_link_options(-static LINKER:--stack,8388608)

# Names the DLL and its import library as MSVC does, and exports what `header` marks RIDGE_API.
function(ridge_export_from_dll target header)
  file(READ ${header} text)
  string(REGEX MATCHALL "\nRIDGE_API[^(]*" names "${text}")
  list(TRANSFORM names REPLACE ".*[ *\n](ridge_[a-z0-9_]+)$" "\\1")
  list(JOIN names "\n" names)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${target}.def)
  file(CONFIGURE OUTPUT ${exports} CONTENT "EXPORTS\n@names@\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  target_sources(${target} PRIVATE ${exports})
  set_target_properties(${target} PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
endfunction()
