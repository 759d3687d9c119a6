footfall_folder(gdb ff_model ff_replay)
