find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF REQUIRED)

add_library(ridgeline_io STATIC
  array.c decimal.cpp error.c formats.c input.c output.c widen.c
  jpeg.c npy.c png.c tiff_read.c tiff_stream.c tiff_write.c
  text.c text_brackets.c text_matrix.c text_rows.c text_table.c)
set_target_properties(ridgeline_io PROPERTIES CXX_EXTENSIONS OFF)
target_include_directories(ridgeline_io PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_options(ridgeline_io PRIVATE ${RIDGE_WARNINGS})
target_link_libraries(ridgeline_io
  PUBLIC ridgeline_static
  PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF Threads::Threads m)
