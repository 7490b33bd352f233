# Builds both libraries with Cargo, and defines rfms::rfms and rfms::static for the build tree.

# Before 1.0, each minor release may change the interface.
set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# link_name is what Cargo writes and -lrfms finds; shared_name is what a program loads.
set(static_name ${CMAKE_STATIC_LIBRARY_PREFIX}rfms${CMAKE_STATIC_LIBRARY_SUFFIX})
if(WIN32)
  set(link_name rfms.dll)
  set(shared_name rfms.dll)
  set(import_name ${CMAKE_IMPORT_LIBRARY_PREFIX}rfms.dll${CMAKE_STATIC_LIBRARY_SUFFIX})
  set(system_libraries bcrypt dbghelp ntdll userenv ws2_32)
elseif(APPLE)
  set(link_name librfms.dylib)
  set(shared_name librfms.${abi_version}.dylib)
  set(soname @rpath/${shared_name})
  set(link_options -Wl,-install_name,${soname})
  set(system_libraries m)
else()
  set(link_name librfms.so)
  set(shared_name librfms.so.${abi_version})
  set(soname ${shared_name})
  # A host's thread runs the library's thread-local destructors when it ends, which may be after dlclose.
  set(link_options -Wl,-soname,${soname} -Wl,-z,nodelete)
  set(system_libraries pthread ${CMAKE_DL_LIBS} m)
endif()

if(RFMS_PREBUILT_DIR)
  # Cargo alone gives the library no SONAME, so programs look for it by the name that they link.
  set(built "${RFMS_PREBUILT_DIR}")
  set(shared_name ${link_name})
else()
  find_program(RFMS_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
  set(profile ${RFMS_CARGO_PROFILE})
  if(RFMS_EMBEDDED AND profile STREQUAL release)
    set(profile embedded)
  endif()
  # Naming the crate types leaves out the rlib, with which Cargo would skip link-time optimisation.
  set(run_cargo COMMAND "${RFMS_CARGO}" rustc --locked --lib --crate-type cdylib,staticlib
                --profile ${profile} --target-dir "${RFMS_CARGO_TARGET_DIR}")
  if(RFMS_EMBEDDED)
    list(APPEND run_cargo --no-default-features)
  endif()
  if(RFMS_CARGO_TARGET)
    list(APPEND run_cargo --target ${RFMS_CARGO_TARGET})
  endif()
  list(TRANSFORM link_options PREPEND -Clink-arg=)
  list(APPEND run_cargo -- ${link_options})
  if(RFMS_EMBEDDED)
    # Less inlining and unrolling of ordinary code keeps it under 3.7 MB. The kernels ask for their inlining,
    # and their loops over constant ranges still unroll.
    set(size_options -inline-threshold=25 -inlinehint-threshold=110 -unroll-runtime=false
                     -enable-epilogue-vectorization=false -force-vector-interleave=1 -unswitch-threshold=0
                     -max-bytes-for-alignment=4)
    list(TRANSFORM size_options PREPEND -Cllvm-args=)
    list(APPEND run_cargo ${size_options})
  endif()
  string(REGEX REPLACE "^dev$" debug profile_folder ${profile})
  set(built "${RFMS_CARGO_TARGET_DIR}/${RFMS_CARGO_TARGET}/${profile_folder}")
endif()

set(rfms_include_dir "${PROJECT_SOURCE_DIR}/include")
set(rfms_archive_dir "${PROJECT_BINARY_DIR}/lib")
if(WIN32)
  set(rfms_shared_dir "${PROJECT_BINARY_DIR}/bin")
else()
  set(rfms_shared_dir "${rfms_archive_dir}")
endif()
file(MAKE_DIRECTORY "${rfms_archive_dir}" "${rfms_shared_dir}")
set(archives ${static_name} ${import_name})
list(TRANSFORM archives PREPEND "${built}/" OUTPUT_VARIABLE built_archives)
list(TRANSFORM archives PREPEND "${rfms_archive_dir}/")

# Cargo decides what is out of date. The copies keep other builds in its folder from changing this one.
add_custom_target(rfms_cargo ALL
  ${run_cargo}
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${built}/${link_name}" "${rfms_shared_dir}/${shared_name}"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${built_archives} "${rfms_archive_dir}"
  BYPRODUCTS "${rfms_shared_dir}/${shared_name}" ${archives}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
if(NOT shared_name STREQUAL link_name)
  file(CREATE_LINK ${shared_name} "${rfms_shared_dir}/${link_name}" SYMBOLIC)
endif()

configure_file(cmake/rfms-targets.cmake.in rfms-targets.cmake @ONLY)
set(rfms_scope GLOBAL)
include("${PROJECT_BINARY_DIR}/rfms-targets.cmake")
if(RFMS_PREBUILT_DIR)
  set_target_properties(rfms::rfms PROPERTIES IMPORTED_NO_SONAME ON)
endif()
add_dependencies(rfms::rfms rfms_cargo)
add_dependencies(rfms::static rfms_cargo)
