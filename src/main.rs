fn main() -> std::process::ExitCode {
    pdec::main()
}
