# The shared library, and what `cmake --install` lays down. Every part finds the others by relative paths.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# host/text/programs.c looks here.
set(helpers_folder libexec/glovebox)
set(header ${PROJECT_SOURCE_DIR}/host/library/glovebox.h)

# It takes from the static libraries what the header's functions need, and exports those alone.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} declarations)
string(REGEX MATCHALL "glovebox_[a-z_]+\\(" functions "${declarations}")
list(TRANSFORM functions REPLACE "(.*)\\(" "-Wl,--require-defined=\\1")
add_library(glovebox_shared SHARED host/library/error.c)
target_link_libraries(glovebox_shared PRIVATE $<TARGET_FILE:host> $<TARGET_FILE:base> PkgConfig::CJSON
  ${CARES_LINK_LIBRARIES})
target_link_options(glovebox_shared PRIVATE ${functions} -Wl,--no-undefined,--as-needed
  -Wl,--version-script=${PROJECT_SOURCE_DIR}/install/exports.map)
target_compile_options(glovebox_shared PRIVATE -fPIC)
target_include_directories(glovebox_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(glovebox_shared PROPERTIES OUTPUT_NAME glovebox EXPORT_NAME glovebox
  VERSION ${PROJECT_VERSION} SOVERSION 0 PUBLIC_HEADER ${header} LINK_DEPENDS ${PROJECT_SOURCE_DIR}/install/exports.map)
add_dependencies(glovebox_shared host base ${helpers})

install(TARGETS glovebox)
install(TARGETS ${helpers} DESTINATION ${helpers_folder})
install(TARGETS glovebox_shared EXPORT glovebox)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/glovebox)
install(EXPORT glovebox NAMESPACE glovebox:: FILE glovebox-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(glovebox-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/glovebox-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(install/glovebox.pc.in glovebox.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/glovebox.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

configure_file(install/glovebox.service.in share/glovebox.service @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/share/glovebox.service docs/openapi.json
  DESTINATION ${CMAKE_INSTALL_DATADIR}/glovebox)

# The command writes these from its own tables.
function(install_output file folder)
  add_custom_command(OUTPUT share/${file} COMMAND glovebox ${ARGN} > share/${file} DEPENDS glovebox)
  target_sources(share_files PRIVATE ${PROJECT_BINARY_DIR}/share/${file})
  install(FILES ${PROJECT_BINARY_DIR}/share/${file} DESTINATION ${folder})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
add_custom_target(share_files ALL)
install_output(glovebox.1 ${CMAKE_INSTALL_MANDIR}/man1 help --man)
install_output(glovebox ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
install_output(_glovebox ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
install_output(glovebox.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
