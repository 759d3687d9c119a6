pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
find_library(IBERTY_LIBRARY iberty REQUIRED)

footfall_folder(symbols ff_trace ff_util PkgConfig::LIBDW PkgConfig::ZSTD PkgConfig::XXHASH
    ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY})
