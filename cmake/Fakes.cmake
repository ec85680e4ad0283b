# Gives a library of the tests the name of one of NVIDIA's, in the current folder of the build, and
# exports all that it has.
function(ridge_pose_as target linux_name windows_name)
  set(name ${linux_name})
  if(WIN32)
    set(name ${windows_name})
  endif()
  string(REGEX MATCH "^([^.]+)(.*)" name ${name})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${CMAKE_MATCH_1} SUFFIX ${CMAKE_MATCH_2}
    C_VISIBILITY_PRESET default CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
