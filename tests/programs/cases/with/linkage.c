extern int tentative;
int filled_elsewhere = 6, overridden = 7;
__attribute__((visibility("hidden"))) int hidden_elsewhere = 8;
int hidden(void), other_name(int);
int replaced(void) { return 9; }
int from_outside(void) { return tentative * 100 + other_name(hidden()); }
