find_program(RFMS_NODE node)
find_program(RFMS_NPM NAMES npm.cmd npm)
if(NOT RFMS_NODE OR NOT RFMS_NPM)
  message(STATUS "node or npm not found: skipping the Node example")
  return()
endif()

# The example runs from a copy, so that koffi is installed in the build folder.
foreach(file package.json train_predict.js)
  configure_file(${file} ${file} COPYONLY)
endforeach()
add_test(NAME example.node.install
  COMMAND "${RFMS_NPM}" install --ignore-scripts --no-package-lock --no-audit --no-fund --prefer-offline)
add_test(NAME example.node COMMAND "${RFMS_NODE}" train_predict.js $<TARGET_FILE:rfms::rfms>)
set_tests_properties(example.node.install PROPERTIES FIXTURES_SETUP koffi)
set_tests_properties(example.node PROPERTIES FIXTURES_REQUIRED koffi)
