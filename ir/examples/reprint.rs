//! Reads an IR file and prints it again. With `--time` it reads one body at a time instead, as the compiler does, and
//! says how long that took.

use std::error::Error;
use std::io::Write;
use std::time::Instant;

use downright_ir::{Source, print, read};

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let text = std::fs::read(args.next().ok_or("usage: reprint FILE.ll [--time]")?)?;
    if args.next().as_deref() != Some("--time") {
        return Ok(std::io::stdout().write_all(print::module(&read(&text)?).as_bytes())?);
    }
    let start = Instant::now();
    let source = Source::open(&text)?;
    let opened = start.elapsed();
    let mut values = 0;
    for id in source.module().globals.keys().filter(|&id| source.body_size(id) > 0) {
        values += source.body(id)?.value_count();
    }
    println!("opened in {opened:.1?}, then read and checked {values} values in {:.1?}", start.elapsed() - opened);
    Ok(())
}
