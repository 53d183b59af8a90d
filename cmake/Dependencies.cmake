# Finds the libraries through CMAKE_PREFIX_PATH, pkg-config or the compiler's own search variables,
# one of which every environment module sets.
find_package(Threads REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(PkgConfig QUIET)

function(require_library name header)
    if(PKG_CONFIG_FOUND)
        pkg_check_modules(hint_${name} QUIET ${name})
    endif()
    find_path(${name}_INCLUDE_DIR ${header} REQUIRED
              HINTS ${hint_${name}_INCLUDE_DIRS} ENV CPATH ENV C_INCLUDE_PATH)
    find_library(${name}_LIBRARY ${name} REQUIRED
                 HINTS ${hint_${name}_LIBRARY_DIRS} ENV LIBRARY_PATH)
    add_library(${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

require_library(hwloc hwloc.h)
require_library(jansson jansson.h)
