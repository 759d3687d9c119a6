pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)
footfall_folder(import ff_analysis ff_symbols ff_util PkgConfig::BABELTRACE)
