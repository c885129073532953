fn main() -> std::process::ExitCode {
    tftui::main()
}
