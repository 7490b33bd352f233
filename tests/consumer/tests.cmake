# Builds and tests the project in this folder, in each way that a user can take rfms.
# These tests have the label `release`.

# Visual Studio and Xcode hold several configurations, so each step must name one.
get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(has_configurations)
  set(ctest_configuration -C $<CONFIG>)
  set(install_configuration --config $<CONFIG>)
endif()

function(add_consumer_test name)
  add_test(NAME consumer.${name}
    COMMAND "${CMAKE_CTEST_COMMAND}" ${ctest_configuration}
      --build-and-test "${PROJECT_SOURCE_DIR}/tests/consumer" "${PROJECT_BINARY_DIR}/consumer/${name}"
      --build-generator "${CMAKE_GENERATOR}" --build-noclean
      --build-options "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}" ${ARGN}
      --test-command "${CMAKE_CTEST_COMMAND}" ${ctest_configuration} --verbose)
  set_tests_properties(consumer.${name} PROPERTIES LABELS release)
endfunction()

if(RFMS_INSTALL)
  set(prefix "${PROJECT_BINARY_DIR}/consumer/prefix")
  add_test(NAME install
    COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" ${install_configuration} --prefix "${prefix}")
  set_tests_properties(install PROPERTIES LABELS release FIXTURES_SETUP installed)
  add_consumer_test(installed "-DCMAKE_PREFIX_PATH=${prefix}" -DRFMS_VERSION=0.1)
  set_tests_properties(consumer.installed PROPERTIES FIXTURES_REQUIRED installed)
  if(TARGET rfms_command)
    set(command "${prefix}/${CMAKE_INSTALL_BINDIR}/$<TARGET_FILE_NAME:rfms_command>")
    add_test(NAME installed_command COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} "${command}" --version)
    set_tests_properties(installed_command PROPERTIES
      LABELS release FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "rfms ${PROJECT_VERSION}")
  endif()
endif()

# This one is always an optimised build, since it also checks the size, and the only one without the
# crate's default features, so rustc's warnings fail it. `ctest -LE slow` skips it.
if(NOT CMAKE_CROSSCOMPILING)
  add_consumer_test(embedded
    "-DRFMS_SOURCE=${PROJECT_SOURCE_DIR}" -DRFMS_EMBEDDED=ON "-DRFMS_CARGO_TARGET_DIR=${RFMS_CARGO_TARGET_DIR}"
    -DMOST_BYTES=3700000)
  set_tests_properties(consumer.embedded PROPERTIES
    LABELS "release;slow" COST 100 FAIL_REGULAR_EXPRESSION "generated [0-9]+ warning")
endif()
