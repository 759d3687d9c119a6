pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
find_library(IBERTY_LIBRARY iberty REQUIRED)

footfall_folder(symbols ff_trace ff_util PkgConfig::LIBDW ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY})
