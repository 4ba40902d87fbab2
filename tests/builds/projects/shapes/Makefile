CPPFLAGS = -DSCALE=2 -MMD -MP

test: check
	./check

check: check.o sides.o libarea.so
	$(CXX) check.o sides.o -L. -larea -Wl,-rpath,'$$ORIGIN' -o $@

area.o: override CFLAGS += -fPIC

libarea.so: area.o
	$(CC) -shared $^ -o $@

-include area.d check.d
