include_directories(../c)
add_c_test(windows_files)

# scripts/test-windows.sh runs this on what the wheel has trained.
add_executable(same_bits same_bits.c)
target_link_libraries(same_bits PRIVATE c_support)
