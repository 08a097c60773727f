#[global_allocator]
static ALLOCATOR: pdec::Allocator = pdec::Allocator;

fn main() -> std::process::ExitCode {
    pdec::main()
}
