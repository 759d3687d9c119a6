# Goes to the end of a trace of haystack.c, then times the way back to the write of `needle`.
python
import time

def timed(command):
    start = time.perf_counter()
    gdb.execute(command)
    print(f"\ntimed\t{command}\t{time.perf_counter() - start}")
end

break finish_line
python timed("continue")
delete
python timed("reverse-stepi")
watch needle
python timed("reverse-continue")
python assert gdb.selected_frame().name() == "plant"
