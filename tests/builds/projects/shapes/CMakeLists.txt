cmake_minimum_required(VERSION 3.20)
project(shapes C CXX ASM)

include(CheckCCompilerFlag)
check_c_compiler_flag(-fstack-protector-strong HAS_PROTECTOR)
check_c_compiler_flag(-femulated-tls HAS_EMULATED_TLS)
if(NOT HAS_PROTECTOR OR HAS_EMULATED_TLS OR NOT "stdc++" IN_LIST CMAKE_CXX_IMPLICIT_LINK_LIBRARIES)
  message(FATAL_ERROR "a probe of the compiler got the wrong answer")
endif()

add_library(area SHARED area.c)
target_compile_definitions(area PRIVATE SCALE=2)
add_executable(check check.cpp sides.S)
target_link_libraries(check area)

enable_testing()
add_test(check check)
set_tests_properties(check PROPERTIES PASS_REGULAR_EXPRESSION "area 42, sides 4\ncaught -1")
