# On a recording of haystack.c: to its end, back to the write of `needle`, and on from there.
break finish_line
timed continue
timed reverse-stepi
timed reverse-next
delete
timed watch -l needle
timed reverse-continue
python assert gdb.selected_frame().name() == "plant"
timed reverse-stepi
timed reverse-next
