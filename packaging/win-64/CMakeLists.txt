# Libraries that conda-forge lacks for Windows, from Debian's source packages in SOURCES.
cmake_minimum_required(VERSION 3.22)
project(WindowsLibraries C)

set(JANSSON_BUILD_DOCS OFF CACHE BOOL "")
set(JANSSON_EXAMPLES OFF CACHE BOOL "")
set(JANSSON_WITHOUT_TESTS ON CACHE BOOL "")
add_subdirectory(${SOURCES}/jansson jansson)

# It has no build of its own for CMake.
find_package(ZLIB REQUIRED)
set(minizip ${SOURCES}/zlib/contrib/minizip)
add_library(minizip STATIC ${minizip}/unzip.c ${minizip}/ioapi.c)
target_link_libraries(minizip PRIVATE ZLIB::ZLIB)
install(TARGETS minizip)
install(FILES ${minizip}/unzip.h ${minizip}/ioapi.h DESTINATION include/minizip)

add_link_options(-static) # Of MinGW's own libraries. This one is a DLL.
set(WITH_EXAMPLES OFF CACHE BOOL "")
add_subdirectory(${SOURCES}/cmocka cmocka)
