# Builds and tests the project in this folder, in each way that a user can take rfms.

function(add_consumer_test name)
  add_test(NAME consumer.${name}
    COMMAND "${CMAKE_CTEST_COMMAND}"
      --build-and-test "${PROJECT_SOURCE_DIR}/tests/consumer" "${PROJECT_BINARY_DIR}/consumer/${name}"
      --build-generator "${CMAKE_GENERATOR}" --build-noclean --build-options ${ARGN}
      --test-command "${CMAKE_CTEST_COMMAND}" --verbose)
endfunction()

if(RFMS_INSTALL)
  set(prefix "${PROJECT_BINARY_DIR}/consumer/prefix")
  add_test(NAME install COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${prefix}")
  set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
  add_consumer_test(installed "-DCMAKE_PREFIX_PATH=${prefix}")
  set_tests_properties(consumer.installed PROPERTIES FIXTURES_REQUIRED installed)
  if(TARGET rfms_command)
    add_test(NAME installed_command COMMAND "${prefix}/${CMAKE_INSTALL_BINDIR}/rfms" --version)
    set_tests_properties(installed_command PROPERTIES
      FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "rfms ${PROJECT_VERSION}")
  endif()
endif()

# This one is always an optimised build, since it also checks the size, and the only one without the
# crate's default features, so rustc's warnings fail it. `ctest -LE slow` skips it.
add_consumer_test(embedded
  "-DRFMS_SOURCE=${PROJECT_SOURCE_DIR}" -DRFMS_EMBEDDED=ON "-DRFMS_CARGO_TARGET_DIR=${RFMS_CARGO_TARGET_DIR}"
  -DMOST_BYTES=2000000)
set_tests_properties(consumer.embedded PROPERTIES
  LABELS slow COST 100 FAIL_REGULAR_EXPRESSION "generated [0-9]+ warning")
