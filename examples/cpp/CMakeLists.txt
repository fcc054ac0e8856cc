cmake_minimum_required(VERSION 3.20)
project(grow_and_prune LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(treewright REQUIRED)
add_executable(grow_and_prune grow_and_prune.cpp)
target_link_libraries(grow_and_prune PRIVATE treewright::core)
