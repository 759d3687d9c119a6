footfall_folder(gdb ff_analysis ff_symbols ff_util)
