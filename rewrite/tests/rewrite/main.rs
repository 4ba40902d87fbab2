mod optimise;
