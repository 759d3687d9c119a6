# `timed COMMAND` adds a line with the command's time to the file "times".
python
import time

class Timed(gdb.Command):
    def invoke(self, command, from_tty):
        start = time.perf_counter()
        gdb.execute(command)
        with open("times", "a") as times:
            print(command, time.perf_counter() - start, sep="\t", file=times)

Timed("timed", gdb.COMMAND_USER)
end
