footfall_folder(analysis ff_model)
set_source_files_properties(check/follow.c PROPERTIES COMPILE_OPTIONS -fno-jump-tables)
