footfall_folder(analysis ff_model)
