# A user's project. It takes rfms from RFMS_SOURCE if that is set, and otherwise from an installed tree.

cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)
enable_testing()

function(add_consumer name library)
  add_executable(${name} ../../examples/c/screen_train_predict.c)
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

if(RFMS_SOURCE)
  add_subdirectory("${RFMS_SOURCE}" rfms)
else()
  find_package(rfms ${RFMS_VERSION} REQUIRED)
  if(NOT WIN32)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(pc REQUIRED IMPORTED_TARGET rfms)
    add_consumer(by_pkg_config PkgConfig::pc)
  endif()
endif()
add_consumer(shared rfms::rfms)
add_consumer(static rfms::static)

if(WIN32)
  add_custom_command(TARGET shared POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_RUNTIME_DLLS:shared> $<TARGET_FILE_DIR:shared>
    COMMAND_EXPAND_LISTS)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_test(NAME library COMMAND sh "${PROJECT_SOURCE_DIR}/check_library.sh" $<TARGET_FILE:rfms::rfms> ${MOST_BYTES})
endif()
