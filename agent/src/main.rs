//! `voltopo-agent`. The program is in the library, where the fuzz targets can reach its parsers.

fn main() -> std::process::ExitCode {
    voltopo_agent::main()
}
