pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

footfall_folder(export ff_analysis ff_symbols ff_util PkgConfig::JANSSON)
