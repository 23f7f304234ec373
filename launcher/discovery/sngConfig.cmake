# What find_package(sng) reads. Its paths start from this file, so that the tree can be moved.
get_filename_component(_sng_tree "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_sng_tree "${_sng_tree}/../../.." ABSOLUTE)

if(NOT TARGET sng::sng)
  add_library(sng::sng STATIC IMPORTED)
  # Before glibc 2.34, those two libraries were apart from the C library.
  set_target_properties(sng::sng PROPERTIES
    IMPORTED_LOCATION "${_sng_tree}/obj/libsng.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_sng_tree}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl")
endif()

# A .mod file suits only one compiler, so the project builds the module, once for all its programs.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET sng::fortran)
  add_library(sng_fortran STATIC EXCLUDE_FROM_ALL "${_sng_tree}/include/sng.f90")
  set_target_properties(sng_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/sng_modules"
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(sng_fortran PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/sng_modules")
  target_link_libraries(sng_fortran PUBLIC sng::sng)
  add_library(sng::fortran ALIAS sng_fortran)
endif()

unset(_sng_tree)
