cmake_minimum_required(VERSION 3.22)
project(glovebox VERSION 0.1.0 LANGUAGES C ASM)

option(GLOVEBOX_TESTS "Build the tests and the benchmark's programs" ON)
option(GLOVEBOX_WERROR "Treat warnings as errors" ON)
option(GLOVEBOX_SANITIZE "Build only the unit tests, with ASan and UBSan" OFF)
option(GLOVEBOX_FUZZ "Build only the fuzz targets, with clang's libFuzzer, ASan and UBSan" OFF)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "Glovebox runs on x86-64 Linux only")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE GLOVEBOX_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra $<$<BOOL:${GLOVEBOX_WERROR}>:-Werror> -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter
  -fPIE -fstack-protector-strong -fstack-clash-protection -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack)
if(GLOVEBOX_FUZZ)
  set(GLOVEBOX_SANITIZE ON)
  # gcc checks shadowing and initializers; clang's versions object to more than is wrong.
  add_compile_options(-fsanitize=fuzzer-no-link -gline-tables-only -Wno-shadow -Wno-missing-field-initializers
    -Wno-unused-command-line-argument)
endif()
if(GLOVEBOX_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  # No -fcf-protection: fibers and the stub switch stacks in ways that a shadow stack forbids.
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_FLAGS "-O2 -Werror -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3")
  check_c_source_compiles("#include <features.h>\nint main(void) { return sizeof(char[__USE_FORTIFY_LEVEL - 3]); }"
    HAVE_FORTIFY_3)
  set(CMAKE_REQUIRED_FLAGS -ftrivial-auto-var-init=zero)
  check_c_source_compiles("int main(void) { return 0; }" HAVE_ZEROED_LOCALS)
  unset(CMAKE_REQUIRED_FLAGS)
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=$<IF:$<BOOL:${HAVE_FORTIFY_3}>,3,2>)
  if(HAVE_ZEROED_LOCALS)
    add_compile_options(-ftrivial-auto-var-init=zero)
  else()
    message(WARNING "This compiler cannot zero locals; for a hardened build use gcc 12 or clang 16, or later")
  endif()
endif()

include(install/libraries.cmake)

# One library for each folder, linked to the folders below it. A main.c belongs to a program instead.
function(folder_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.S)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$|/${folder}/(filters|vdso)/")
  add_library(${folder} STATIC ${sources})
  target_link_libraries(${folder} PUBLIC ${ARGN})
endfunction()

folder_library(base)
folder_library(platform base)
folder_library(fs base)
folder_library(net fs)
folder_library(loader fs)
folder_library(sentry loader net platform)
folder_library(host base PkgConfig::CJSON ${CARES_LIBRARY})

# The shared library is made of these two.
foreach(library base host)
  target_compile_options(${library} PRIVATE -fPIC -fvisibility=hidden)
endforeach()

file(GLOB presets CONFIGURE_DEPENDS host/policy/presets/*.txt)
set_source_files_properties(host/policy/preset_table.S PROPERTIES
  OBJECT_DEPENDS "${presets}" COMPILE_OPTIONS -Wa,-I${PROJECT_SOURCE_DIR}/host/policy/presets)

file(GLOB_RECURSE standby_sources CONFIGURE_DEPENDS host/template/*.py)
set_source_files_properties(host/template/source_table.S PROPERTIES
  OBJECT_DEPENDS "${standby_sources}" COMPILE_OPTIONS -Wa,-I${PROJECT_SOURCE_DIR}/host/template)

file(GLOB runner_sources CONFIGURE_DEPENDS host/cells/runner/*.py)
set_source_files_properties(host/cells/bundle.S PROPERTIES
  OBJECT_DEPENDS "${runner_sources}" COMPILE_OPTIONS -Wa,-I${PROJECT_SOURCE_DIR}/host/cells)

set_source_files_properties(host/bytecode/source.S PROPERTIES
  OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/host/bytecode/compile_missing.py
  COMPILE_OPTIONS -Wa,-I${PROJECT_SOURCE_DIR}/host/bytecode)

set_source_files_properties(host/server/description.S PROPERTIES
  OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/docs/openapi.json COMPILE_OPTIONS -Wa,-I${PROJECT_SOURCE_DIR}/docs)

# The guests' vDSO is built as a shared object of its own, and embedded in the sentry.
add_custom_command(
  OUTPUT vdso.so
  COMMAND ${CMAKE_C_COMPILER} -I${PROJECT_SOURCE_DIR} -shared -nostdlib -s -o vdso.so
          -Wl,-T,${PROJECT_SOURCE_DIR}/platform/vdso/vdso.lds,-soname,linux-vdso.so.1
          -Wl,--hash-style=both,--eh-frame-hdr,--build-id=none,-z,max-page-size=4096
          ${PROJECT_SOURCE_DIR}/platform/vdso/vdso.S
  DEPENDS platform/vdso/vdso.S platform/vdso/vdso.lds)
set_source_files_properties(platform/vdso_image.S PROPERTIES
  OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/vdso.so COMPILE_OPTIONS -Wa,-I${PROJECT_BINARY_DIR})

if(NOT GLOVEBOX_SANITIZE)
  file(GLOB filter_sources CONFIGURE_DEPENDS sentry/filters/*.c)
  add_executable(make-filters ${filter_sources})
  target_link_libraries(make-filters PkgConfig::SECCOMP)
  add_custom_command(OUTPUT filters.c COMMAND make-filters filters.c DEPENDS make-filters)

  # The tests link a second sentry from the same parts.
  add_library(sentry_program STATIC sentry/main.c ${PROJECT_BINARY_DIR}/filters.c)
  target_link_libraries(sentry_program sentry ${UNWIND_LIBRARIES})
  target_link_options(sentry_program INTERFACE -pie)
  add_executable(glovebox-sentry sentry/main.c)
  target_link_libraries(glovebox-sentry sentry_program)
endif()
if(EXISTS ${PROJECT_SOURCE_DIR}/host/cli/main.c AND NOT GLOVEBOX_SANITIZE)
  add_executable(glovebox host/cli/main.c)
  target_link_libraries(glovebox host)
  target_link_options(glovebox PRIVATE -pie)

  # Only this program links libcurl, which takes longer to load than a sandbox takes to start.
  add_executable(glovebox-connector host/connector/worker/main.c)
  target_link_libraries(glovebox-connector host PkgConfig::CURL pthread)
  target_link_options(glovebox-connector PRIVATE -pie)

  add_executable(glovebox-keeper host/keeper/process/main.c)
  add_executable(glovebox-broker host/library/broker/main.c)
  foreach(program glovebox-keeper glovebox-broker)
    target_link_libraries(${program} host)
    target_link_options(${program} PRIVATE -pie)
  endforeach()
  set(helpers glovebox-sentry glovebox-keeper glovebox-broker glovebox-connector)
  add_dependencies(glovebox ${helpers})
  include(install/install.cmake)
  include(install/wheel.cmake)
endif()

if(GLOVEBOX_TESTS)
  add_subdirectory(tests)
  if(NOT GLOVEBOX_SANITIZE)
    add_subdirectory(bench)
  endif()
endif()
