# The libraries of the Python wheel, side by side with those that they load.

set_target_properties(graft_shared graft_grappler PROPERTIES INSTALL_RPATH $ORIGIN)
set_property(TARGET graft_shared PROPERTY VERSION)
set_property(TARGET graft_shared PROPERTY SOVERSION)
install(TARGETS graft_shared graft_grappler DESTINATION .)

foreach(library IN LISTS GRAFT_LUA_LINK_LIBRARIES GRAFT_CORE_LINK_LIBRARIES GRAFT_BLIS)
  get_filename_component(file ${library} REALPATH)
  string(REGEX MATCH "lib(lua|protobuf-c|isal|snappy|blis)[^/]*\\.so\\.[0-9]+" soname ${file})
  if(soname)
    install(FILES ${file} DESTINATION . RENAME ${soname})
  endif()
endforeach()

foreach(package liblua5.4-0 libprotobuf-c1 libisal2 libsnappy1v5 libblis4-serial)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION . RENAME ${package}.copyright
          OPTIONAL)
endforeach()
