mod legalise;
mod optimise;
