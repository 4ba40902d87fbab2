#include "comdat.h"

Base::Base() {}
void fail(int value) { throw value; }
double from_other(int kind) { return shared<1>(kind); }
