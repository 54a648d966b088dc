add_subdirectory(fuzz)
if(GLOVEBOX_FUZZ)
  return()
endif()

pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# Tests misuse calls on purpose, so they go without the strictest hardening.
get_directory_property(options COMPILE_OPTIONS)
list(TRANSFORM options REPLACE "^-D_FORTIFY_SOURCE=.*" -D_FORTIFY_SOURCE=2)
list(REMOVE_ITEM options -ftrivial-auto-var-init=zero)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

add_library(test_main OBJECT support/main.c)
target_link_libraries(test_main PUBLIC PkgConfig::CHECK)

# Each file is one program: tests/KIND/NAME.c becomes build/tests/KIND/NAME. Files in KIND/support are shared.
function(test_programs kind)
  file(GLOB shared CONFIGURE_DEPENDS ${kind}/support/*.c)
  set(libraries ${ARGN})
  if(shared)
    add_library(${kind}_support STATIC ${shared})
    target_link_libraries(${kind}_support PUBLIC PkgConfig::CHECK ${ARGN})
    list(PREPEND libraries ${kind}_support)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/*.c)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${kind}_${name} ${source})
    target_link_libraries(${kind}_${name} test_main ${libraries})
    set_target_properties(${kind}_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${kind})
  endforeach()
endfunction()

test_programs(unit sentry host base)
target_link_libraries(unit_allocation_failure call_scripts mock_machine)
target_link_libraries(unit_snapshot_scenarios call_scripts mock_machine)
if(NOT GLOVEBOX_SANITIZE)
  test_programs(syscalls)
  add_subdirectory(attacks)
endif()

# A test builds this against the installed library. The target only tells clang-tidy where the header is.
add_library(library_scenarios OBJECT EXCLUDE_FROM_ALL e2e/clients/scenarios.c)
target_include_directories(library_scenarios PRIVATE ${PROJECT_SOURCE_DIR}/host/library)
