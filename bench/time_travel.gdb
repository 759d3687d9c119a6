# Jumps to the end of a trace of haystack.c, so that nothing before it is decoded yet, then times
# the way back to the write of `needle`, and forward again. `watch` reads its value, so the first
# search of the whole trace is there.
python
import time

def timed(command):
    start = time.perf_counter()
    gdb.execute(command)
    print(f"\ntimed\t{command}\t{time.perf_counter() - start}")
end

python timed("goto end")
python timed("reverse-stepi")
python timed("watch needle")
python timed("reverse-continue")
python assert gdb.selected_frame().name() == "plant"
delete
break finish_line
python timed("continue")
