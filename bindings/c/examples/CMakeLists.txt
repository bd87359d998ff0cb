cmake_minimum_required(VERSION 3.20)
project(examples LANGUAGES CXX)

find_package(hither 0.1 REQUIRED)

add_executable(accounts accounts.cpp)
target_compile_features(accounts PRIVATE cxx_std_17)
target_link_libraries(accounts PRIVATE hither::hither)
