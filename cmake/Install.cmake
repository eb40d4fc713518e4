# What `cmake --install` lays out, and the Debian package. No installed file names the prefix.

if(NOT CMAKE_INSTALL_LIBDIR)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS graft_command graft_shared graft_static EXPORT graft
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS graft_grappler DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS graft_lua DESTINATION ${CMAKE_INSTALL_LIBDIR}/lua/5.4)
install(FILES src/graft.h TYPE INCLUDE)
install(DIRECTORY lua DESTINATION ${CMAKE_INSTALL_DATADIR}/graft) # For editors.
install(DIRECTORY docs/ TYPE DOC OPTIONAL)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/graft)
install(EXPORT graft NAMESPACE graft:: FILE graft-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${GRAFT_GENERATED}/graft-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${GRAFT_GENERATED}/graft-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(JOIN " " private_libraries ${GRAFT_LUA_LDFLAGS} ${GRAFT_CORE_LIBRARY_FLAGS})
configure_file(cmake/graft.pc.in ${GRAFT_GENERATED}/graft.pc @ONLY)
install(FILES ${GRAFT_GENERATED}/graft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT graft.1 COMMAND graft_command help --manual > graft.1
                   DEPENDS graft_command VERBATIM)
add_custom_target(graft_manual ALL DEPENDS graft.1)
install(FILES ${PROJECT_BINARY_DIR}/graft.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES src/cli/completion.bash RENAME graft
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

if(is_top_level)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The graft project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "The graft command, its C library, its Lua module and its Grappler plugin.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, lua5.4, liblua5.4-dev, libprotobuf-c-dev, \
libisal-dev, libsnappy-dev, libblis-serial-dev")
  include(CPack)
endif()
