add_library(c_support STATIC jobs.c support.c)
target_link_libraries(c_support PUBLIC rfms::rfms $<$<BOOL:${UNIX}>:m>)

if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING)
  find_program(VALGRIND valgrind)
  if(NOT VALGRIND)
    message(WARNING "valgrind was not found, so the C tests will not be checked for memory errors")
  endif()
endif()

# The programs of the tests that are labelled `release`.
add_custom_target(c_release_tests)

# Each test runs in a folder of its own. With VALGRIND, it also runs under that, on the optimised library that CMake builds.
function(add_c_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "VALGRIND" "" "ENVIRONMENT")
  add_executable(c_test_${name} ${name}.c)
  target_link_libraries(c_test_${name} PRIVATE c_support)
  set(runs c)
  if(test_VALGRIND AND VALGRIND AND NOT RFMS_PREBUILT_DIR)
    list(APPEND runs valgrind)
  endif()
  set(c_launcher ${CMAKE_CROSSCOMPILING_EMULATOR})
  set(valgrind_launcher "${VALGRIND}" --quiet --error-exitcode=99 --fair-sched=yes --leak-check=full
      "--suppressions=${CMAKE_CURRENT_SOURCE_DIR}/valgrind.supp")
  foreach(run ${runs})
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${run}.${name}")
    file(MAKE_DIRECTORY "${folder}")
    add_test(NAME ${run}.${name} COMMAND ${${run}_launcher} $<TARGET_FILE:c_test_${name}>
             WORKING_DIRECTORY "${folder}")
    # A test that passes is silent, so any output is the library's, and a fault.
    set_tests_properties(${run}.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "." ENVIRONMENT "${test_ENVIRONMENT}")
  endforeach()
  if(valgrind IN_LIST runs)
    set_tests_properties(valgrind.${name} PROPERTIES LABELS release)
    add_dependencies(c_release_tests c_test_${name})
  endif()
endfunction()

foreach(name cancel datasets gallery metrics misuse models options)
  add_c_test(${name} VALGRIND)
endforeach()
if(NOT RFMS_EMBEDDED)
  add_c_test(files VALGRIND)
endif()

if(WIN32)
  add_subdirectory(../windows windows)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_compile_definitions(_GNU_SOURCE $<$<BOOL:${RFMS_EMBEDDED}>:EMBEDDED>)
  target_link_libraries(c_support PUBLIC pthread)
  add_c_test(threads VALGRIND)
  foreach(name allocation fork memory saving)
    add_c_test(${name})
  endforeach()
  # It is long, so it starts early.
  set_tests_properties(c.allocation PROPERTIES COST 50)

  add_executable(c_test_reload reload.c)
  target_include_directories(c_test_reload PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(c_test_reload PRIVATE ${CMAKE_DL_LIBS})
  # It checks an option that only CMake's own build of the library is linked with.
  if(NOT RFMS_PREBUILT_DIR)
    add_test(NAME c.reload COMMAND c_test_reload $<TARGET_FILE:rfms::rfms>)
    set_tests_properties(c.reload PROPERTIES LABELS release)
    add_dependencies(c_release_tests c_test_reload)
  endif()

  # Few machines have a locale with decimal commas installed, so the test brings its own.
  add_c_test(locale ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}")
  add_test(NAME c.locale.compile COMMAND localedef -i de_DE -f ISO-8859-1 "${CMAKE_CURRENT_BINARY_DIR}/commas")
  set_tests_properties(c.locale.compile PROPERTIES FIXTURES_SETUP commas)
  set_tests_properties(c.locale PROPERTIES FIXTURES_REQUIRED commas)
endif()
