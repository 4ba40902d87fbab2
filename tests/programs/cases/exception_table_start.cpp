// An exception table starts at an aligned address, however long its parts are.
// has: .gcc_except_table + 0
// lacks: .gcc_except_table + 1
// lacks: .gcc_except_table + 2
// lacks: .gcc_except_table + 3
// ir: O2
int main() {
  try {
    throw 7;
  } catch (...) {
    return 0;
  }
}
