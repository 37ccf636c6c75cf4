//! What the tour looks like: colours and a live bar in a terminal, and plain lines in a pipe.

use std::io::{self, IsTerminal, Write, stdout};

pub(crate) const BOLD: u8 = 1;
pub(crate) const GREEN: u8 = 32;
pub(crate) const YELLOW: u8 = 33;
pub(crate) const CYAN: u8 = 36;

pub(crate) fn paint(style: u8, text: &str) -> String {
    match stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        true => format!("\x1b[{style}m{text}\x1b[0m"),
        false => text.to_owned(),
    }
}

pub(crate) fn heading(text: &str) {
    println!("\n{}", paint(BOLD, text));
}

/// A terminal redraws one line. A pipe gets a line for each quarter.
pub(crate) fn progress(percent: u64, label: &str) -> io::Result<()> {
    let bar = "█".repeat(percent as usize * 32 / 100);
    match (stdout().is_terminal(), percent) {
        (true, ..100) => print!("   {bar:░<32} {label}\r"),
        _ if percent.is_multiple_of(25) => println!("   {bar:░<32} {label}"),
        _ => {}
    }
    stdout().flush()
}

pub(crate) fn table(rows: &[(&str, u64)]) {
    println!("   ┌─────────────────────┬────────┐");
    for &(label, number) in rows {
        println!("   │ {label:<19} │ {:>6} │", commas(number));
    }
    println!("   └─────────────────────┴────────┘");
}

pub(crate) fn commas(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", commas(number / 1000), number % 1000),
    }
}
