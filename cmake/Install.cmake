# What `cmake --install` and CPack give. No file records the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(made ${PROJECT_BINARY_DIR}/packaging)
set(data ${CMAKE_INSTALL_DATAROOTDIR})
set(private_libraries ${CMAKE_INSTALL_LIBDIR}/ridgeline)

install(TARGETS ridgeline ridgeline_static EXPORT Ridgeline
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/ridgeline.h TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${data}/doc/ridgeline RENAME copyright)

set(cmake_files ${CMAKE_INSTALL_LIBDIR}/cmake/Ridgeline)
write_basic_package_version_file(${made}/RidgelineConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(EXPORT Ridgeline NAMESPACE Ridgeline:: FILE RidgelineTargets.cmake
  DESTINATION ${cmake_files})
install(FILES ${packaging}/RidgelineConfig.cmake ${made}/RidgelineConfigVersion.cmake
  DESTINATION ${cmake_files})

file(RELATIVE_PATH headers_from_libraries
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(static_needs jansson ${RIDGE_SYSTEM_LIBRARIES})
if(RIDGE_SLEEF_LIBRARY)
  list(PREPEND static_needs sleef)
endif()
list(TRANSFORM static_needs REPLACE Threads::Threads pthread)
list(TRANSFORM static_needs PREPEND -l)
list(JOIN static_needs " " static_needs)
configure_file(${packaging}/ridgeline.pc.in ${made}/ridgeline.pc @ONLY)
install(FILES ${made}/ridgeline.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET ridge)
  install(TARGETS ridge)
endif()
if(TARGET ridgeline_trace)
  install(TARGETS ridgeline_trace LIBRARY DESTINATION ${private_libraries})
endif()
if(TARGET ridgeline_mex)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/matlab/+ridge DESTINATION ${private_libraries}/matlab)
endif()

# Makes a file from the command's own help, so that the two cannot disagree.
function(ridge_install_from_help script path)
  get_filename_component(name ${path} NAME)
  get_filename_component(folder ${path} DIRECTORY)
  add_custom_command(OUTPUT ${made}/${name}
    COMMAND ${CMAKE_COMMAND} -E env RIDGE=$<TARGET_FILE:ridge> awk -v version=${PROJECT_VERSION}
      -f ${packaging}/help.awk -f ${packaging}/${script}.awk > ${made}/${name}
    DEPENDS ridge ${packaging}/help.awk ${packaging}/${script}.awk VERBATIM)
  add_custom_target(ridge_${script} ALL DEPENDS ${made}/${name})
  install(FILES ${made}/${name} DESTINATION ${folder})
endfunction()

if(TARGET ridge AND NOT CMAKE_CROSSCOMPILING)
  ridge_install_from_help(manual ${CMAKE_INSTALL_MANDIR}/man1/ridge.1)
  ridge_install_from_help(bash ${data}/bash-completion/completions/ridge.bash)
  ridge_install_from_help(zsh ${data}/zsh/site-functions/_ridge)
  ridge_install_from_help(fish ${data}/fish/vendor_completions.d/ridge.fish)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME ridgeline)
  set(CPACK_PACKAGE_CONTACT "The Ridgeline authors" CACHE STRING "The .deb's maintainer")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A C library and a command for convolution, SSIM, queries, meshes and matrices.")
  # CUDA is loaded at run time if it is there, so it is no dependency.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # CPack's own list would warn of each module that has no soname.
  get_target_property(soversion ridgeline SOVERSION)
  file(WRITE ${made}/shlibs "libridgeline ${soversion} ridgeline (>= ${PROJECT_VERSION})\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${made}/shlibs)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libjansson-dev, libsleef-dev")
  include(CPack)
endif()
