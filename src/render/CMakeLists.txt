pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

footfall_folder(render ff_util PkgConfig::JANSSON)
