_Thread_local int elsewhere = 20, initial = 30;
