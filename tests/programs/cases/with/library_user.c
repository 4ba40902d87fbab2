int variable = 10;
int function(void) { return 20; }
_Thread_local int users_local = 60;
void report(int);

int main(void) {
  report(0);
  report(0);
}
