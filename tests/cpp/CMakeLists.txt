find_package(Threads REQUIRED)

foreach(test biometrics callbacks data models)
  add_executable(cpp_test_${test} ${test}.cpp)
  target_compile_features(cpp_test_${test} PRIVATE cxx_std_17)
  target_compile_definitions(cpp_test_${test} PRIVATE $<$<BOOL:${RFMS_EMBEDDED}>:RFMS_EMBEDDED>)
  target_link_libraries(cpp_test_${test} PRIVATE rfms::rfms Threads::Threads)
  # As a system header, which an imported target would make it, rfms.hpp could raise no warning.
  set_target_properties(cpp_test_${test} PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
  add_test(NAME cpp.${test} COMMAND cpp_test_${test})
endforeach()
