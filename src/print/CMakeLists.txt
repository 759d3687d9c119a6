footfall_folder(print ff_formats ff_render)
