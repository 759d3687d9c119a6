# A parallel build for make and gcc to do while recorded.
all: coroutines.o fp_state.o longjmp.o sigsuspend.o

%.o: programs/%.c
	gcc -O2 -D_GNU_SOURCE -c $< -o $@
