# The native files of the Python wheel: the component "wheel", which an ordinary installation leaves out.
#
# pip chooses where scripts and packages go, so no fixed path leads from one to the other. The command and the
# library therefore each have their own copy of the helpers, in a place that host/text/programs.c knows.
set(wheel COMPONENT wheel EXCLUDE_FROM_ALL)
set(wheel_library glovebox/lib)
if(SKBUILD)
  set(wheel_scripts ${SKBUILD_SCRIPTS_DIR})
  set(wheel_helpers ${SKBUILD_DATA_DIR}/${helpers_folder})
else()
  set(wheel_scripts bin)
  set(wheel_helpers ${helpers_folder})
endif()

install(TARGETS glovebox DESTINATION ${wheel_scripts} ${wheel})
install(TARGETS ${helpers} DESTINATION ${wheel_helpers} ${wheel})
install(TARGETS ${helpers} DESTINATION ${wheel_library} ${wheel})
if(NOT SKBUILD)
  install(FILES $<TARGET_FILE:glovebox_shared> DESTINATION ${wheel_library} RENAME libglovebox.so.0 ${wheel})
  return()
endif()

# A wheel cannot hold the links of a versioned library.
set_property(TARGET glovebox_shared PROPERTY VERSION)
install(TARGETS glovebox_shared LIBRARY DESTINATION ${wheel_library} ${wheel} NAMELINK_SKIP)

# Without cJSON the command could not start, even to say what is missing, so it comes along.
set_target_properties(glovebox PROPERTIES INSTALL_RPATH $ORIGIN/../${helpers_folder} BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(glovebox_shared glovebox-keeper glovebox-broker glovebox-connector PROPERTIES
  INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
list(GET CJSON_LINK_LIBRARIES 0 cjson)
file(REAL_PATH ${cjson} cjson)
foreach(folder ${wheel_library} ${wheel_helpers})
  install(FILES ${cjson} DESTINATION ${folder} RENAME libcjson.so.1 ${wheel})
endforeach()

# The notices of the libraries whose code is in the wheel.
foreach(package libc-ares-dev libcjson-dev libxxhash-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${package}.txt ${wheel})
  endif()
endforeach()
