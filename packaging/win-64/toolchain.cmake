# Cross-builds for Windows, with what scripts/install-windows-packages has installed.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
get_filename_component(packages ${CMAKE_CURRENT_LIST_DIR}/../../build/packages/win-64 ABSOLUTE)
set(RIDGE_WINDOWS_PREFIX ${packages}/prefix)

set(triple x86_64-w64-mingw32)
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_RC_COMPILER llvm-rc-19)
set(CMAKE_C_COMPILER_TARGET ${triple})
set(CMAKE_CXX_COMPILER_TARGET ${triple})
set(CMAKE_SYSROOT ${packages}/mingw/${triple}/sysroot/usr)

file(GLOB gcc ${packages}/mingw/lib/gcc/${triple}/*)
set(CMAKE_CXX_FLAGS_INIT
  "-nostdinc++ -isystem ${gcc}/include/c++ -isystem ${gcc}/include/c++/${triple}")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -L${gcc} -pthread")
endforeach()

set(CMAKE_FIND_ROOT_PATH ${RIDGE_WINDOWS_PREFIX}/Library)
set(CMAKE_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

get_filename_component(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/../../scripts/wine
  ABSOLUTE)
