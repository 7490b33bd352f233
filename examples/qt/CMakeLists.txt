# Builds the workbench and its test once for each major version of Qt that is installed.

find_package(Threads REQUIRED)
set(QT_NO_CREATE_VERSIONLESS_TARGETS ON)

foreach(major 5 6)
  find_package(Qt${major} QUIET COMPONENTS Widgets Test)
  if(NOT Qt${major}_FOUND OR RFMS_EMBEDDED)
    message(STATUS "Skipping the workbench for Qt ${major}: it needs that Qt, and the file readers")
    continue()
  endif()

  set(name workbench_qt${major})
  add_library(${name}_window OBJECT compare_page.cpp job_bar.cpp roc_plot.cpp screen_page.cpp window.cpp)
  target_compile_features(${name}_window PUBLIC cxx_std_17)
  target_include_directories(${name}_window PUBLIC .)
  target_link_libraries(${name}_window PUBLIC rfms::rfms Qt${major}::Widgets Threads::Threads)

  add_executable(${name} WIN32 main.cpp)
  target_link_libraries(${name} PRIVATE ${name}_window)

  add_executable(${name}_test "${PROJECT_SOURCE_DIR}/tests/cpp/workbench.cpp")
  target_link_libraries(${name}_test PRIVATE ${name}_window Qt${major}::Test)
  add_test(NAME example.qt${major} COMMAND ${name}_test)
  set_tests_properties(example.qt${major} PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen)
endforeach()
