# Finds the C libraries. If any are missing, one message names all the Debian packages to install.
set(missing_packages "")
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing_packages pkgconf)
endif()

macro(need_library prefix module package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${prefix} IMPORTED_TARGET ${module})
  endif()
  if(NOT ${prefix}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
endmacro()

need_library(CARES libcares libc-ares-dev)
need_library(CJSON libcjson libcjson-dev)
need_library(CURL libcurl libcurl4-openssl-dev)
need_library(MICROHTTPD libmicrohttpd libmicrohttpd-dev) # for its header; `serve` loads it
need_library(SECCOMP libseccomp libseccomp-dev)
need_library(UNWIND libunwind-generic libunwind-dev)
need_library(XXHASH libxxhash libxxhash-dev)
need_library(ZLIB zlib zlib1g-dev) # for its header, as with libmicrohttpd

if(missing_packages)
  list(JOIN missing_packages " " names)
  # An indented line is not wrapped.
  message(FATAL_ERROR "Glovebox needs libraries that are missing. On Debian or Ubuntu:\n  apt-get install ${names}")
endif()

# Where there is a static one, a run with no network has one library less to load.
find_library(CARES_LIBRARY NAMES libcares.a cares HINTS ${CARES_LIBRARY_DIRS} REQUIRED)
