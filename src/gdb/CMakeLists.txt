footfall_folder(gdb ff_model)
