find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET
  expat libwebp libwebpdemux libwebpmux libzstd minizip zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp ../os/${RIDGE_OS}/command/*.c)
add_library(ridgeline_io STATIC ${sources})

target_include_directories(ridgeline_io PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_options(ridgeline_io PRIVATE ${RIDGE_WARNINGS})
target_link_libraries(ridgeline_io
  PUBLIC ridgeline_static
  PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF PkgConfig::CODECS Threads::Threads m)
