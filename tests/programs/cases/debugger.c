// gdb stops on a source line, steps, and shows the callers.
// flags: -g
// has: .debug_line
// gdb: break debugger.c:19
// gdb: break outer
// gdb: run
// gdb: continue
// gdb: backtrace
// gdb: next
// shows: Breakpoint 2, outer () at debugger.c:24
// shows: Breakpoint 1, inner () at debugger.c:19
// shows: #1  outer () at debugger.c:25
// shows: #2  main () at debugger.c:30
// shows: 20	  total += 3;
volatile int total;

__attribute__((noinline)) static void inner(void) {
  total += 1;
  total += 2;
  total += 3;
}

__attribute__((noinline)) void outer(void) {
  total = 10;
  inner();
  total *= 2;
}

int main(void) {
  outer();
  return total != 32;
}
