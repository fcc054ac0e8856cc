# The C++ package: find_package(treewright) gives the target treewright::core.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/treewright)

install(TARGETS treewright_core EXPORT treewright-targets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/treewright TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
install(EXPORT treewright-targets NAMESPACE treewright:: DESTINATION ${package_dir})

configure_file(cmake/treewright-config.cmake.in treewright-config.cmake @ONLY)
write_basic_package_version_file(treewright-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/treewright-config.cmake
  ${PROJECT_BINARY_DIR}/treewright-config-version.cmake
  DESTINATION ${package_dir})
