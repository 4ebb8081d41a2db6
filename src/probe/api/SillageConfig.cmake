# find_package(Sillage) gives the targets Sillage::sillage and Sillage::static.
get_filename_component(_sillage_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_sillage_prefix "${_sillage_prefix}/../../.." ABSOLUTE)

if(NOT TARGET Sillage::sillage)
  add_library(Sillage::sillage SHARED IMPORTED)
  set_target_properties(Sillage::sillage PROPERTIES
    IMPORTED_LOCATION "${_sillage_prefix}/lib/libsillage.so.1"
    IMPORTED_SONAME libsillage.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_sillage_prefix}/include")

  add_library(Sillage::static STATIC IMPORTED)
  set_target_properties(Sillage::static PROPERTIES
    IMPORTED_LOCATION "${_sillage_prefix}/lib/libsillage.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_sillage_prefix}/include")
endif()

unset(_sillage_prefix)
