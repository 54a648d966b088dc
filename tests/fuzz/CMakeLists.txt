# tests/fuzz/NAME.c becomes the target fuzz_NAME and the program build-fuzz/tests/fuzz/NAME. Files in support are shared.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB shared CONFIGURE_DEPENDS support/*.c)

add_subdirectory(support/mock)

if(NOT GLOVEBOX_FUZZ)
  # Never built: this puts the files into compile_commands.json, for clang-tidy.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources} ${shared})
  target_link_libraries(fuzz_sources PRIVATE PkgConfig::CJSON)
  return()
endif()

add_library(fuzz_support STATIC ${shared})
target_link_libraries(fuzz_support PRIVATE PkgConfig::CJSON)

# The linker meets platform only after the group, so a mock in support takes the place of what it defines.
set(group fuzz_support sentry loader net fs host base)
list(TRANSFORM group REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)

foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  add_dependencies(fuzz_${name} ${group})
  target_link_libraries(fuzz_${name} -Wl,--start-group ${archives} -Wl,--end-group
    platform resolv PkgConfig::CJSON ${CARES_LIBRARY} ${UNWIND_LIBRARIES})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
target_link_libraries(fuzz_syscalls call_scripts mock_machine)
target_link_libraries(fuzz_snapshot call_scripts mock_machine)

# See support/sweep.h.
foreach(name malloc calloc realloc free mmap munmap)
  target_link_options(fuzz_snapshot PRIVATE -Wl,--wrap=${name})
endforeach()

# See support/broker_files.c.
target_link_options(fuzz_broker PRIVATE -Wl,--wrap=openat,--wrap=mkdirat,--wrap=unlinkat,--wrap=renameat)
