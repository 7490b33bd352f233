//! The `rfms` command.

fn main() {
    std::process::exit(rfms::cli::main(std::env::args_os().collect()));
}
