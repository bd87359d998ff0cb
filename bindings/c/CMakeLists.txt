# Builds the library with Cargo, and installs it with its headers and its files for CMake and pkg-config.
cmake_minimum_required(VERSION 3.20)

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
file(STRINGS "${root}/Cargo.toml" version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(hither VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(HITHER_LIBRARY "" CACHE FILEPATH "A libhither_c.so that is already built, to install in place of a new one")
set(library "${HITHER_LIBRARY}")
if(NOT library)
  find_program(CARGO cargo REQUIRED)
  set(library "${root}/target/release/libhither_c.so")
  add_custom_target(
    hither_library ALL
    COMMAND "${CARGO}" build --release --locked --package hither-c --target-dir "${root}/target"
    WORKING_DIRECTORY "${root}"
    USES_TERMINAL VERBATIM)
endif()

set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/hither")
configure_package_config_file(
  cmake/hither-config.cmake.in hither-config.cmake
  INSTALL_DESTINATION "${package_directory}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(hither-config-version.cmake COMPATIBILITY AnyNewerVersion)

# A relative path lets the installed tree be moved, and the prefix be chosen at `cmake --install`.
file(RELATIVE_PATH headers_from_library "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/hither.pc.in hither.pc @ONLY)
file(CREATE_LINK libhither.so.0 "${PROJECT_BINARY_DIR}/libhither.so" SYMBOLIC)

install(PROGRAMS "${library}" TYPE LIB RENAME libhither.so.0)
install(FILES "${PROJECT_BINARY_DIR}/libhither.so" TYPE LIB)
install(DIRECTORY include/hither TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/hither.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES "${PROJECT_BINARY_DIR}/hither-config.cmake" "${PROJECT_BINARY_DIR}/hither-config-version.cmake"
        DESTINATION "${package_directory}")
