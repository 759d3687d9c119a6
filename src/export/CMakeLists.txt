footfall_folder(export ff_analysis ff_symbols ff_util)
