mod expand;
mod legalise;
mod optimise;
