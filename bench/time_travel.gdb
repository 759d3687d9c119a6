# Jumps to the end of a trace of haystack.c, so that nothing before it is decoded yet, then times
# the way back to the write of `needle`, and forward again. `watch` reads its value, so the first
# search of the whole trace is there.
timed goto end
timed reverse-stepi
timed watch needle
timed reverse-continue
python assert gdb.selected_frame().name() == "plant"
delete
break finish_line
timed continue
