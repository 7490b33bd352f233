# What `cmake --install` copies. Every path in it is relative, so the installed tree may move.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(WIN32)
  set(shared_destination ${CMAKE_INSTALL_BINDIR})
else()
  set(shared_destination ${CMAKE_INSTALL_LIBDIR})
  install(FILES "${rfms_shared_dir}/${link_name}" TYPE LIB)
endif()
install(PROGRAMS "${rfms_shared_dir}/${shared_name}" DESTINATION ${shared_destination})
install(FILES ${archives} TYPE LIB)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(TARGET rfms_command)
  install(TARGETS rfms_command)
endif()

set(package_destination ${CMAKE_INSTALL_LIBDIR}/cmake/rfms)
configure_package_config_file(cmake/rfms-config.cmake.in package/rfms-config.cmake
  INSTALL_DESTINATION ${package_destination}
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR shared_destination)
# A program written for an earlier release still compiles, though it must be linked again.
write_basic_package_version_file(package/rfms-config-version.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION ${package_destination})
install(FILES "${PROJECT_BINARY_DIR}/rfms-targets.cmake" DESTINATION ${package_destination})

file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM system_libraries PREPEND -l OUTPUT_VARIABLE private_flags)
list(JOIN private_flags " " private_flags)
if(RFMS_EMBEDDED)
  set(embedded_flag " -DRFMS_EMBEDDED")
endif()
configure_file(cmake/rfms.pc.in rfms.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/rfms.pc" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
