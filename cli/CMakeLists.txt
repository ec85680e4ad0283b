find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

add_executable(ridge
  main.c arguments.c values.c files.c message.c progress.c report.c run.c
  conv.c)
target_include_directories(ridge SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_compile_options(ridge PRIVATE ${RIDGE_WARNINGS})
target_link_libraries(ridge PRIVATE
  ridgeline_io ridgeline_static ${JANSSON_LIBRARY} Threads::Threads m)
