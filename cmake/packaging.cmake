include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS tapegp EXPORT tapegp-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# That path picks the OpenMP flavour of OpenBLAS.
set_target_properties(tapegp_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tapegp_command)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

# Every header but those whose first line marks them as internal.
file(GLOB headers RELATIVE ${PROJECT_SOURCE_DIR} tapegp.hpp mpi.hpp engine/*.hpp autodiff/*.hpp data/*.hpp models/*.hpp conformal/*.hpp io/*.hpp)
foreach(header ${headers})
  file(STRINGS ${header} first_line LIMIT_COUNT 1)
  if(NOT first_line MATCHES "^// Internal")
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tapegp/${folder})
  endif()
endforeach()

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tapegp)
configure_file(cmake/tapegp-config.cmake.in package/tapegp-config.cmake @ONLY)
write_basic_package_version_file(package/tapegp-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tapegp-targets NAMESPACE tapegp:: DESTINATION ${config_folder})
install(FILES cmake/libraries.cmake ${PROJECT_BINARY_DIR}/package/tapegp-config.cmake
  ${PROJECT_BINARY_DIR}/package/tapegp-config-version.cmake DESTINATION ${config_folder})

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The tapegp authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Gaussian-process regression with conformal prediction intervals")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas-openmp-dev, liblapacke-dev, libtbb-dev, libfmt-dev, libcsv-dev, libnlopt-dev, libhwy-dev, zlib1g-dev")
include(CPack)
