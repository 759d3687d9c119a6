footfall_folder(record ff_abi ff_trace ff_symbols ff_channel ff_launch PkgConfig::GLIB)
