find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF REQUIRED)
foreach(name expat webpdemux webpmux webp zstd minizip)
  find_library(RIDGE_${name}_LIBRARY NAMES ${name} lib${name} REQUIRED)
  list(APPEND codecs ${RIDGE_${name}_LIBRARY})
endforeach()
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp ../os/${RIDGE_OS}/command/*.c)
add_library(ridgeline_io STATIC ${sources})

target_include_directories(ridgeline_io PUBLIC ${PROJECT_SOURCE_DIR}/src)
foreach(header expat.h webp/decode.h zstd.h minizip/unzip.h)
  string(MAKE_C_IDENTIFIER RIDGE_${header}_FOLDER folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(ridgeline_io SYSTEM PRIVATE ${${folder}})
endforeach()
target_compile_options(ridgeline_io PRIVATE ${RIDGE_WARNINGS})
target_link_libraries(ridgeline_io
  PUBLIC ridgeline_static
  PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF ${codecs} ZLIB::ZLIB)
